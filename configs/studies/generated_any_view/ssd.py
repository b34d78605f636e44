_base_ = '../../generated/any_view.py'

custom_hooks = [dict(type='SSDHook', weight=5.0)]
