//! An MCP server's tool in the pipeline. It is checked like any other tool, and is red unless the config says otherwise.

mod arguments;
mod content;

use std::sync::Arc;

use futures::future::BoxFuture;
use guildhall_domain::ToolProperties;
use guildhall_proto::common::ToolStatus;
use serde_json::Value;
use wildmatch::WildMatch;

use self::content::Content;
use crate::call::Call;
use crate::mcp::{CallError, READ_RESOURCE, RemoteTool, full_name, plain_name, prefix};
use crate::provenance::Source;
use crate::text;
use crate::tool::{Entry, Handler, Output, Plan, ToolError};

pub fn entry(tool: Arc<RemoteTool>) -> Entry {
    Entry {
        name: tool.name.clone(),
        description: tool.description.clone(),
        signature: tool.signature.clone(),
        // A server may be wrong when it says that a tool only reads.
        properties: ToolProperties::UNKNOWN,
        lacks: |_, _| None,
        suits: |_| true,
        handler: Box::new(Remote(tool)),
    }
}

struct Remote(Arc<RemoteTool>);

impl Handler for Remote {
    fn is_external(&self) -> bool {
        true
    }

    fn plan<'a>(&'a self, call: &'a Call, args: &'a Value) -> BoxFuture<'a, Result<Plan, ToolError>> {
        let (server, plain) = (self.0.link.server(), plain_name(&self.0.remote_name));
        let mut own = call.config().tools.mcp.get(server).into_iter().flat_map(|it| &it.own_results);
        let source = match own
            .any(|pattern| [&self.0.remote_name, &plain].iter().any(|name| WildMatch::new(pattern).matches(name)))
        {
            true => Source::files([]),
            false => Source::outside(format!("a result of {}{plain}", prefix(server))),
        };
        Box::pin(async { Ok(Plan { source, ..arguments::plan(args, self.0.only_reads) }) })
    }

    fn run<'a>(&'a self, call: &'a Call, args: &'a Value) -> BoxFuture<'a, Result<Output, ToolError>> {
        Box::pin(async move {
            let source = format!("the MCP server {}", self.0.link.server());
            let (failed, content) = match self.0.call(args).await {
                Ok(result) => (result.is_error == Some(true), Content::of(result)),
                Err(CallError::Answered(error)) => (true, Content::of_error(error)),
                Err(CallError::NotSignedIn(why)) => return Err(ToolError::Failed(why)),
                Err(CallError::Unanswered(why)) => return Err(ToolError::Unknown(why)),
            };
            let mut said = text::as_data(
                &source,
                &text::fit(call.settings.redactor.mask_known(content.text()), text::MAX_PAGE_BYTES),
            );
            if content.has_own_link && self.0.link.note_link() {
                let reader = full_name(self.0.link.server(), READ_RESOURCE);
                if call.tools().check(&reader).is_ok() {
                    said += &format!("\n[{reader} opens such a link]");
                }
            }
            let output = if failed {
                Output { status: ToolStatus::Failed, ..Output::text(format!("Failed: {said}")) }
            } else {
                Output::text(said)
            };
            Ok(output.with_files(call, content.files).await)
        })
    }
}
