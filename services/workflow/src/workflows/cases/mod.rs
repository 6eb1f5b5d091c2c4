//! Cases: runs whose sources and clock are frozen, and whose outcome is known.

pub mod check;
pub mod file;
pub mod make;
pub mod verdict;
