//! What the memory service keeps.

pub mod proposals;
pub mod trusted_skills;
