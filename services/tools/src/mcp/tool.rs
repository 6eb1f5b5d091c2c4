//! One tool, as its server lists it.

use std::sync::Arc;

use guildhall_text::first_bytes;
use serde_json::Value;

use super::link::Link;
use crate::arguments::Signature;

/// The longest name that every provider takes.
const MAX_NAME_BYTES: usize = 64;
const MAX_DESCRIPTION_BYTES: usize = 2000;

pub struct RemoteTool {
    pub link: Arc<Link>,
    /// `<server>__<tool>`, as the model calls it.
    pub name: String,
    /// Its name as the server spells it.
    pub remote_name: String,
    pub description: String,
    pub signature: Arc<Signature>,
    /// Whether the server says that it changes nothing.
    pub only_reads: bool,
}

impl RemoteTool {
    pub fn new(link: Arc<Link>, tool: rmcp::model::Tool) -> Self {
        Self {
            name: first_bytes(&(prefix(link.server()) + &plain_name(&tool.name)), MAX_NAME_BYTES).to_owned(),
            description: first_bytes(tool.description.as_deref().unwrap_or_default(), MAX_DESCRIPTION_BYTES).to_owned(),
            signature: Signature::given(Value::Object((*tool.input_schema).clone())).into(),
            only_reads: tool.annotations.is_some_and(|it| it.read_only_hint == Some(true)),
            remote_name: tool.name.into_owned(),
            link,
        }
    }
}

pub fn plain_name(name: &str) -> String {
    name.to_ascii_lowercase().replace(|character: char| !character.is_ascii_alphanumeric() && character != '-', "_")
}

/// What the names of a server's tools begin with.
pub fn prefix(server: &str) -> String {
    format!("{}__", plain_name(server))
}
