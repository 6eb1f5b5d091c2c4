//! Fakes of the chat platforms.
