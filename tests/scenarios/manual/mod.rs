//! The manual's commands and links work.
