//! The record of the rules that a message met.

use guildhall_config::Document;
use guildhall_domain::Reason;
use guildhall_proto::router::Step;

/// A rule said no, for this stable reason.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Refused(pub Reason);

/// Collects steps. Their words come from closures, because most checks are silent and need no words.
pub(crate) struct Steps<'a> {
    document: Option<&'a Document>,
    pub list: Vec<Step>,
    pub fix: String,
}

impl<'a> Steps<'a> {
    pub fn recording(document: &'a Document) -> Self {
        Self { document: Some(document), list: Vec::new(), fix: String::new() }
    }

    pub fn silent() -> Self {
        Self { document: None, list: Vec::new(), fix: String::new() }
    }

    /// `found` gives the config path, and what was found there.
    pub fn pass(&mut self, rule: &str, found: impl FnOnce() -> (String, String)) {
        if let Some(document) = self.document {
            let (path, detail) = found();
            self.list.push(step(document, rule, true, path, detail));
        }
    }

    /// `found` gives the config path, what was found there, and the edit that would let the message pass.
    pub fn refuse(&mut self, rule: &str, reason: Reason, found: impl FnOnce() -> (String, String, String)) -> Refused {
        if let Some(document) = self.document {
            let (path, detail, fix) = found();
            self.list.push(step(document, rule, false, path, detail));
            self.fix = fix;
        }
        Refused(reason)
    }
}

pub(crate) fn step(document: &Document, rule: &str, passed: bool, config_path: String, detail: String) -> Step {
    Step {
        rule: rule.to_owned(),
        passed,
        line: document.line_of(&config_path).unwrap_or(0),
        is_default: !config_path.is_empty() && !document.has(&config_path),
        config_path,
        detail,
    }
}
