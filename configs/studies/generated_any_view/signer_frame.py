_base_ = '../../generated/any_view.py'
