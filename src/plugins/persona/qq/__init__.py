"""The door to QQ: NoneBot and OneBot v11."""
