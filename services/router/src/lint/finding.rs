//! Lint's findings are each about one config key.

pub use guildhall_report::{Finding, Severity};

pub fn warning(
    code: &'static str,
    config_path: impl Into<String>,
    message: impl Into<String>,
    fix: impl Into<String>,
) -> Finding {
    Finding::warning(code, message, fix).at(config_path)
}
