//! Workspaces, prompt files and search, kept apart by audience.
