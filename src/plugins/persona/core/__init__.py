"""What every layer shares: settings, clock, errors, text helpers and the types of a turn."""
