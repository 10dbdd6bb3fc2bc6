"""What was said: sessions, their messages and their attachments."""
