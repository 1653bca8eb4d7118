"""Notifications: telling a webhook, a chat or a mailbox how a run went."""
