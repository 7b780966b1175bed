"""The caller's side: the thin client, and running the command. Start-up time counts here."""
