"""What each tool, packager and runner says, as data: one TOML file for each. docs/dialects.md explains the keys."""
