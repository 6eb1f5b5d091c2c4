//! One tool, as its server lists it.

use std::sync::Arc;

use guildhall_text::first_bytes;
use rmcp::model::{CallToolRequestParams, CallToolResult};
use serde_json::{Value, json};

use super::link::{CallError, Link};
use crate::arguments::Signature;
use crate::redact;

/// The longest name that every provider takes.
const MAX_NAME_BYTES: usize = 64;
const MAX_DESCRIPTION_BYTES: usize = 2000;
/// The tool that we add to a server which has resources.
pub const READ_RESOURCE: &str = "read_resource";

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
    reads_resources: bool,
}

impl RemoteTool {
    pub fn new(link: Arc<Link>, tool: rmcp::model::Tool) -> Self {
        let description = redact::mask_learned(tool.description.unwrap_or_default().into_owned());
        Self {
            name: full_name(link.server(), &tool.name),
            description: first_bytes(&description, MAX_DESCRIPTION_BYTES).to_owned(),
            signature: Signature::given(Value::Object((*tool.input_schema).clone())).into(),
            only_reads: tool.annotations.is_some_and(|it| it.read_only_hint == Some(true)),
            remote_name: tool.name.into_owned(),
            reads_resources: false,
            link,
        }
    }

    pub fn resource_reader(link: Arc<Link>) -> Self {
        let schema = json!({"type": "object", "properties": {"uri": {"type": "string"}}, "required": ["uri"]});
        Self {
            name: full_name(link.server(), READ_RESOURCE),
            remote_name: READ_RESOURCE.to_owned(),
            description: "Read a resource that a result of this server has linked to.".to_owned(),
            signature: Signature::given(schema).into(),
            only_reads: true,
            reads_resources: true,
            link,
        }
    }

    pub async fn call(&self, args: &Value) -> Result<CallToolResult, CallError> {
        if self.reads_resources {
            return self.link.read(args["uri"].as_str().unwrap_or_default()).await;
        }
        let mut request = CallToolRequestParams::new(self.remote_name.clone());
        request.arguments = args.as_object().cloned();
        let result = self.link.call(request).await;
        // The call may have changed the tools, and the announcement of that may come after the model's next request.
        if result.is_ok() && !self.only_reads {
            self.link.client().note_change();
        }
        result
    }
}

pub fn full_name(server: &str, tool: &str) -> String {
    first_bytes(&(prefix(server) + &plain_name(tool)), MAX_NAME_BYTES).to_owned()
}

pub fn plain_name(name: &str) -> String {
    name.to_ascii_lowercase().replace(|character: char| !character.is_ascii_alphanumeric() && character != '-', "_")
}

/// What the names of a server's tools begin with.
pub fn prefix(server: &str) -> String {
    format!("{}__", plain_name(server))
}
