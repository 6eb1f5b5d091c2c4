//! One streamed request to a chat model.

use futures::StreamExt;
use genai::chat::{ChatRequest, ChatStreamEvent, StopReason, StreamEnd};
use guildhall_config::Api;
use guildhall_proto::common::ToolCall;
use tracing::Span;

use super::failure::Failure;
use super::{Request, Target, wire};
use crate::budget::{Advance, Tokens};
use crate::prompt::{Prompt, history};
use crate::text::estimate_tokens;
use crate::turn::Preview;

/// Allowed for what a provider adds by itself, such as its instructions on tool use.
const PROVIDER_TOKENS: u64 = 600;
/// No provider counts an image as more.
const IMAGE_TOKENS: u64 = 50_000;
const MAX_REPLY_BYTES: usize = 1024 * 1024;
const MAX_CALLS: usize = 64;
/// Pieces that have already arrived are previewed together.
const BATCH: usize = 64;

pub struct Chat<'a> {
    prompt: Prompt<'a>,
    preview: Option<&'a mut Preview>,
    max_tokens: u32,
    /// What a conversation may take, once a provider has said that ours was too long.
    pub squeezed_to: Option<usize>,
    pub advance: Option<Advance>,
    conversation_bytes: usize,
}

pub struct Reply {
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// Set when it ended at the limit of its length, which this is.
    pub cut_at_tokens: Option<u32>,
}

impl<'a> Chat<'a> {
    pub fn new(prompt: Prompt<'a>) -> Self {
        Self { prompt, preview: None, max_tokens: u32::MAX, squeezed_to: None, advance: None, conversation_bytes: 0 }
    }

    pub fn shown_in(self, preview: &'a mut Preview) -> Self {
        Self { preview: Some(preview), ..self }
    }

    pub fn at_most(self, max_tokens: u32) -> Self {
        Self { max_tokens, ..self }
    }

    /// The whole text and the stream's last event.
    async fn read(&mut self, target: &Target, stream: genai::chat::ChatStream) -> Result<(String, StreamEnd), Failure> {
        let (mut text, mut begun, mut calls_tools) = (String::new(), false, false);
        let mut batches = stream.ready_chunks(BATCH);
        while let Some(events) = batches.next().await {
            let mut end = None;
            for event in events {
                match event.map_err(|error| Failure::of(target, &error).billed_if(begun))? {
                    ChatStreamEvent::Start | ChatStreamEvent::Heartbeat => continue,
                    ChatStreamEvent::Chunk(chunk) => text.push_str(&chunk.content),
                    ChatStreamEvent::ToolCallChunk(_) => calls_tools = true,
                    ChatStreamEvent::End(last) => end = Some(last),
                    _ => {}
                }
                begun = true;
            }
            if text.len() > MAX_REPLY_BYTES {
                return Err(Failure::unusable_reply("its reply was longer than 1 MiB"));
            }
            if let Some(preview) = self.preview.as_mut().filter(|_| !calls_tools) {
                preview.show(&text).await;
            }
            // For the other protocols genai reports an end even when the stream breaks off, but gives no reason.
            let may_have_broken = !matches!(target.model.api, Api::OpenaiCompletions | Api::AnthropicMessages);
            match end {
                Some(end) if may_have_broken && end.captured_stop_reason.is_none() => break,
                Some(end) => return Ok((text, end)),
                None => {}
            }
        }
        Err(Failure::broke_off().billed_if(begun))
    }
}

impl Request for Chat<'_> {
    const OPERATION: &'static str = "chat";
    type Body = ChatRequest;
    type Output = Reply;

    fn prepare(&mut self, target: &Target) -> (ChatRequest, u64, u32) {
        let fixed_bytes = self.prompt.fixed_bytes();
        let conversation =
            history::fit(&self.prompt, target.room(fixed_bytes).min(self.squeezed_to.unwrap_or(usize::MAX)));
        self.conversation_bytes = history::total_bytes(&conversation);
        let input_tokens = most_input_tokens(target, fixed_bytes + self.conversation_bytes, self.prompt.images.len());
        (
            wire::request(target.model.api, &self.prompt, conversation),
            input_tokens,
            target.max_output_tokens.min(self.max_tokens),
        )
    }

    async fn send(
        &mut self,
        client: &genai::Client,
        target: &Target,
        body: ChatRequest,
        max_tokens: u32,
    ) -> Result<(Reply, Tokens), Failure> {
        if let Some(preview) = &mut self.preview {
            preview.withdraw().await;
        }
        let options = wire::options(target, max_tokens);
        let response = client.exec_chat_stream(wire::service(target), body, Some(&options)).await;
        let (text, end) = self.read(target, response.map_err(|error| Failure::of(target, &error))?.stream).await?;

        let calls = end.captured_content.map(|content| content.into_tool_calls()).unwrap_or_default();
        let calls: Vec<ToolCall> = calls.into_iter().map(wire::tool_call).collect();
        let stop = end.captured_stop_reason;
        Span::current().record("gen_ai.response.finish_reasons", stop.as_ref().map(StopReason::raw));
        if calls.len() > MAX_CALLS {
            return Err(Failure::unusable_reply("it asked for more than 64 tool calls at once"));
        }
        if calls.is_empty() && text.trim().is_empty() && matches!(stop, Some(StopReason::ContentFilter(_))) {
            return Err(Failure::unusable_reply("the provider's content filter stopped the reply"));
        }
        let output_bytes = text.len() + calls.iter().map(|call| call.arguments_json.len()).sum::<usize>();
        let estimate = Tokens {
            input: estimate_tokens(self.prompt.fixed_bytes() + self.conversation_bytes),
            output: estimate_tokens(output_bytes).min(max_tokens.into()),
            ..Tokens::default()
        };
        let cut_at_tokens = stop.is_some_and(|stop| stop.is_max_tokens()).then_some(max_tokens);
        Ok((Reply { text, calls, cut_at_tokens }, wire::tokens(&end.captured_usage.unwrap_or_default(), estimate)))
    }

    fn take_advance(&mut self) -> Option<Advance> {
        self.advance.take()
    }

    fn shrink(&mut self) -> bool {
        let can_shrink = !self.prompt.past.is_empty() || !self.prompt.present.steps.is_empty();
        if can_shrink {
            self.squeezed_to = Some(self.conversation_bytes / 2);
        }
        can_shrink
    }
}

/// A token is at least a byte.
pub(super) fn most_input_tokens(target: &Target, bytes: usize, images: usize) -> u64 {
    (bytes as u64 + PROVIDER_TOKENS + images as u64 * IMAGE_TOKENS).min(target.model.context_window.into())
}
