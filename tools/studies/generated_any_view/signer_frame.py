# The body is turned to face the camera: the any-view recipe as it is.
_base_ = 'mmslr::generated/any_view.py'
