//! What a config will do wrong, found before it serves.

mod finding;

use guildhall_config::{ConfigErrors, Document, Env};
use guildhall_proto::router::ConfigDifference;

pub use self::finding::{Finding, Severity};

/// Parses and lints. A config that may serve comes back with its warnings.
pub fn vet(text: &str, env: &Env) -> Result<(Document, Vec<Finding>), ConfigErrors> {
    let document = Document::parse(text, env)?;
    let (errors, warnings): (Vec<_>, Vec<_>) =
        lint(&document).into_iter().partition(|finding| finding.severity == Severity::Error);
    if errors.is_empty() {
        Ok((document, warnings))
    } else {
        Err(ConfigErrors::new(errors.into_iter().map(Into::into).collect(), text))
    }
}

pub fn lint(document: &Document) -> Vec<Finding> {
    let unset = document.unset_variables().iter().map(|variable| Finding {
        line: document.line_of(&variable.config_path),
        ..Finding::warning(
            "unset-variable",
            &variable.config_path,
            format!("{} is not set", variable.name),
            "add it to .env",
        )
    });
    unset.collect()
}

pub fn effects(_before: &Document, _after: &Document) -> ConfigDifference {
    ConfigDifference::default()
}
