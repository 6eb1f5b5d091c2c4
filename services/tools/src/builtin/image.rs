//! `image`. The runtime asks the model, under the turn's budget.

use std::time::Duration;

use guildhall_policy::Mode;
use guildhall_proto::runtime::CompleteRequest;
use guildhall_rpc::MAX_FILE_MESSAGE_BYTES;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::task::block_in_place;

use super::web_fetch;
use crate::call::Call;
use crate::provenance::Source;
use crate::tool::{Output, Plan, Tool, ToolError};
use crate::{media, text};

pub struct Look;

#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// A path or URL
    image: Option<String>,
    #[schemars(length(max = 7))]
    images: Option<Vec<String>>,
    /// What to find out
    prompt: Option<String>,
}

impl Args {
    /// Each image, and whether it is on the web.
    fn sources(&self) -> impl Iterator<Item = (&String, bool)> {
        self.image.iter().chain(self.images.iter().flatten()).map(|source| (source, source.contains("://")))
    }
}

impl Tool for Look {
    type Args = Args;
    const NAME: &str = "image";
    const DESCRIPTION: &str = "Look at pictures in files or on the web, and answer a question about them.";
    const ALIASES: &[(&str, &str)] = &[("path", "image"), ("paths", "images")];
    const IGNORED: &[&str] = &["model", "maxBytesMb", "maxImages"];

    async fn plan(call: &Call, args: &Args) -> Result<Plan, ToolError> {
        let mut plan = Plan::giving(Source::outside("an image").retold());
        for (source, is_url) in args.sources() {
            if is_url {
                // Otherwise this would be a way to the web for an agent that has none.
                call.tools().check("web_fetch")?;
                let Plan { subjects, destinations, .. } = web_fetch::plan(source)?;
                plan.subjects.extend(subjects);
                plan.destinations.extend(destinations);
            } else {
                plan.subjects.push(call.files().given_subject(source)?);
            }
        }
        if plan.subjects.is_empty() { Err(ToolError::refused("give image or images")) } else { Ok(plan) }
    }

    async fn run(call: &Call, args: Args) -> Result<Output, ToolError> {
        let mut images = Vec::new();
        for (source, is_url) in args.sources() {
            let content = match is_url {
                true => match web_fetch::fetch(call, Self::NAME, source).await? {
                    cut if cut.truncated => {
                        return Err(ToolError::refused(format!("{source} is over tools.web.fetch.maxFileBytes")));
                    }
                    whole => whole.body,
                },
                false => block_in_place(|| call.files().media(&call.files().given(source, Mode::Read)?))?,
            };
            images.push(media::fitted(source, content).await?);
        }
        let mut request = tonic::Request::new(CompleteRequest {
            agent_id: call.turn.agent_id.clone(),
            turn_id: call.turn.id.clone(),
            prompt: args.prompt.unwrap_or_else(|| "Describe the image, with any text in it.".to_owned()),
            images,
            ..CompleteRequest::default()
        });
        request.set_timeout(Duration::from_secs(300));
        let seen = call.clients().runtime().max_encoding_message_size(MAX_FILE_MESSAGE_BYTES).complete(request).await?;
        Ok(Output::text(text::as_data("an image", &seen.into_inner().text)))
    }
}
