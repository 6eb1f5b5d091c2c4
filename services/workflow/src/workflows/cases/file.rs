//! A case's file, in `workflows/<name>/cases/`.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use guildhall_config::{ConfigError, parse_json5};
use guildhall_proto::workflow::Workflow;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::engine::{Engine, Error, Result};
use crate::names::digest;
use crate::workflows::file::FOLDER;
use crate::workflows::own_files::{CASES, is_litter, plain};
use crate::workflows::records::{MAX_ARTIFACT_BYTES, on_disk};

/// The artifacts that hold, for the run of a case, its `sources` and how it is judged.
pub const FROZEN_SOURCES: &str = "case:sources";
pub const STANDARD: &str = "case:expect";
const MAX_CASES: usize = 500;
const MAX_TOTAL_BYTES: u64 = 256 << 20;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Case {
    #[serde(default)]
    pub description: String,
    /// The instant that the run is for.
    pub time: Timestamp,
    /// Inputs that take the place of the file's own.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub inputs: Map<String, Value>,
    pub expect: Expectation,
    /// Artifacts that stand in for the steps that make them.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub artifacts: Map<String, Value>,
    #[serde(default)]
    pub sources: BTreeMap<String, FrozenSource>,
    /// What agents' tools read from outside, each as `{tool, arguments, content}`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub answers: Vec<Value>,
}

/// What a source answers.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct FrozenSource {
    /// What was read from its answer: a feed's items, a table's rows, or JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read: Option<Value>,
    /// Or the answer itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u32>,
    /// Or why it can't be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub down: Option<String>,
}

/// With nothing set, the run must succeed.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Expectation {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<Value>,
    /// An output that must not come again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rejected: Option<Value>,
    /// The run must fail, with these words in its reason.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fails: Option<String>,
    /// The names of all its gaps.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gaps: Option<Vec<String>>,
    /// Words that its post must have.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub says: Vec<String>,
    /// Words that its post must not have.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub avoids: Vec<String>,
}

/// The name of the case that a file holds, if it is of a kind that holds one.
pub fn case_name(file_name: &str) -> Option<&str> {
    file_name.strip_suffix(".json5").or(file_name.strip_suffix(".json")).filter(|_| !is_litter(file_name))
}

pub fn folder_of(workflow: &str) -> String {
    format!("{FOLDER}/{workflow}/{CASES}")
}

/// The text of each of a workflow's cases, by its file's name.
pub struct CaseFiles {
    folder: String,
    texts: BTreeMap<String, String>,
    rules_json: String,
}

impl CaseFiles {
    pub async fn of(engine: &Engine, workflow: &Workflow) -> Result<Self> {
        let (folder, rules_json) = (folder_of(&workflow.name), workflow.case_rules_json.clone());
        on_disk(engine, move |home| Ok(Self { texts: read(&home.root().join(&folder), &folder)?, folder, rules_json }))
            .await
    }

    pub fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    /// It changes with any case, and with the rules by which they are judged.
    pub fn digest(&self) -> String {
        digest(self.texts.iter().flat_map(|(name, text)| [name, text]).chain([&self.rules_json]))
    }

    /// Each case by its name.
    pub fn parse(&self) -> Result<BTreeMap<String, Case>> {
        let mut cases = BTreeMap::new();
        for (file_name, text) in &self.texts {
            let refuse = |why: String| Error::precondition(format!("{}/{file_name}: {why}", self.folder));
            let case = parse(file_name, text).map_err(refuse)?;
            if cases.insert(case_name(file_name).unwrap_or_default().to_owned(), case).is_some() {
                return Err(refuse("another case has the same name; rename one".to_owned()));
            }
        }
        Ok(cases)
    }
}

/// `workflow case` writes JSON, which may be far larger than anything that a person writes as JSON5.
fn parse(file_name: &str, text: &str) -> Result<Case, String> {
    let value = match file_name.ends_with(".json") {
        true => serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| format!("it is not JSON: {error}"))?,
        false => parse_json5(text).map_err(|error| format!("line {}: {}", error.line.unwrap_or(1), error.message))?,
    };
    serde_path_to_error::deserialize::<Value, Case>(value).map_err(|error| error.to_string())
}

fn read(folder: &Path, shown: &str) -> Result<BTreeMap<String, String>, ConfigError> {
    let unreadable = |what: &str, error: std::io::Error| {
        ConfigError::new(
            "unreadable",
            format!("can't read {shown}/{what}: {error}"),
            "make it UTF-8 text that this user may read",
        )
    };
    let entries = match std::fs::read_dir(folder) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(BTreeMap::new());
        }
        entries => entries.map_err(|error| unreadable("", error))?,
    };
    let (mut texts, mut total) = (BTreeMap::new(), 0);
    for entry in entries {
        let entry = entry.map_err(|error| unreadable("", error))?;
        let name = plain(&entry.file_name().to_string_lossy());
        if case_name(&name).is_none() {
            continue;
        }
        let bytes = std::fs::metadata(entry.path()).map_err(|error| unreadable(&name, error))?.len();
        total += bytes;
        if texts.len() >= MAX_CASES || total > MAX_TOTAL_BYTES || bytes > MAX_ARTIFACT_BYTES as u64 {
            let message = format!("{shown} passes {MAX_CASES} cases, 256 MiB in all or 24 MB in one, at {name}");
            return Err(ConfigError::new("too-large", message, "remove some, or shorten their sources"));
        }
        let text = std::fs::read_to_string(entry.path()).map_err(|error| unreadable(&name, error))?;
        texts.insert(name, text);
    }
    Ok(texts)
}
