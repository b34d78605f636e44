# The any-view recipe with a teacher and SSD.
_base_ = 'mmslr::generated/any_view.py'

custom_hooks = [dict(type='SSDHook', weight=5.0)]
