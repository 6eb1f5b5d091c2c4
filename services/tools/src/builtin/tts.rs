//! `tts`. The runtime asks the provider, under the turn's budget.

use std::time::Duration;

use guildhall_config::Agent;
use guildhall_proto::common::{Outbound, OutboundFile};
use guildhall_proto::runtime::SpeakRequest;
use schemars::JsonSchema;
use serde::Deserialize;

use super::message;
use crate::call::Call;
use crate::tool::{Occasion, Output, Plan, Settings, Tool, ToolError};

const TIME: Duration = Duration::from_secs(180);

pub struct Speak;

#[derive(Deserialize, JsonSchema)]
pub struct Args {
    #[schemars(length(min = 1, max = 2000))]
    text: String,
}

impl Tool for Speak {
    type Args = Args;
    const NAME: &str = "tts";
    const DESCRIPTION: &str = "Say a text aloud, as a recording in this chat.";
    const IGNORED: &[&str] = &["channel"];

    fn lacks(settings: &Settings, agent: &Agent) -> Option<String> {
        let remedy = "put GEMINI_API_KEY or OPENAI_API_KEY in .env, or set agents.defaults.speechModel";
        settings.config().speech_models(agent, &settings.env).is_empty().then(|| remedy.to_owned())
    }

    fn suits(occasion: Occasion) -> bool {
        occasion.is_in_chat
    }

    async fn plan(call: &Call, _: &Args) -> Result<Plan, ToolError> {
        call.turn
            .reply_address
            .as_ref()
            .map(|_| Plan::default())
            .ok_or_else(|| ToolError::refused("this turn is in no chat"))
    }

    async fn run(call: &Call, Args { text }: Args) -> Result<Output, ToolError> {
        let (agent_id, turn_id) = (call.turn.agent_id.clone(), call.turn.id.clone());
        let mut request = tonic::Request::new(SpeakRequest { agent_id, turn_id, text });
        request.set_timeout(TIME);
        // Nothing has been posted yet, whatever became of this call.
        let spoken =
            call.clients().runtime().speak(request).await.map_err(|status| ToolError::failed(status.message()))?;
        let sound = spoken.into_inner().sound.unwrap_or_default();
        let file = OutboundFile {
            name: format!("speech.{}", sound.format),
            content: sound.content,
            is_voice: true,
            ..OutboundFile::default()
        };
        message::post(
            call,
            &Outbound { address: call.turn.reply_address.clone(), files: vec![file], ..message::blank(call) },
        )
        .await
    }
}
