"""What every feature builds on: settings, storage, web plumbing, named things and the audit."""
