//! One streamed request to a chat model.

use std::time::Duration;

use guildhall_config::Effort;
use guildhall_config::catalogue::Dialect;
use guildhall_proto::common::{ProviderState, ToolCall};
use serde_json::Value;
use tracing::{Span, warn};

use super::chain::Size;
use super::failure::{Failure, Flaw};
use super::wire::http::Endpoint;
use super::wire::{self, Decoder, Events, Received, Stop};
use super::{Request, Target, prefix, verdict};
use crate::budget::{Hold, Tokens, price};
use crate::prompt::messages::{Message, total_bytes};
use crate::prompt::{Prompt, history};
use crate::text::{code_line, estimate_tokens};
use crate::turn::Preview;

/// Allowed for what a provider adds by itself, such as its instructions on tool use.
const PROVIDER_TOKENS: u64 = 600;
/// No provider counts an image as more, and most count a photo as about the second.
const IMAGE_TOKENS: (u64, u64) = (50_000, 1_500);
/// Added to a caller's own limit, for a model that reasons before it answers.
const REASONING_TOKENS: u32 = 8_192;
/// What is asked of a model that refused our limit on its answer. Every current model can write this much.
const SAFE_OUTPUT_TOKENS: u32 = 4_096;
/// How long a response's end is waited for once its last event has come, so that its connection can be used again.
const DRAIN_TIME: Duration = Duration::from_secs(1);

const NUDGE_EMPTY: &str = "Your last reply was empty, so nobody has seen an answer. Write it now";
const NUDGE_CALL: &str = "Your last tool call could not be read, and was not run. Make it through the tool \
    interface, never as text. Markup that you only want to show goes in a code block";
const NUDGE_CUT: &str = "Your last reply reached the limit of its length, and was thrown away. Think less and write \
    less at once: split a long file into several calls";

/// What a turn has learned of its models, and keeps from step to step.
#[derive(Default, Clone)]
pub struct Lessons {
    /// What a conversation may take, once a provider has said that ours was too long.
    pub squeezed_to: Option<usize>,
    /// The models that refused the effort setting, and those that refused the limit on their answer.
    without_effort: Vec<String>,
    with_short_answers: Vec<String>,
    /// The last answered request: its model, its size in bytes, and the tokens that its provider counted.
    last_request: Option<(String, usize, u64)>,
}

pub struct Chat<'a> {
    prompt: Prompt<'a>,
    preview: Option<&'a mut Preview>,
    /// The longest answer that the caller wants.
    max_tokens: Option<u32>,
    /// Whether an answer that is cut off is of no use.
    needs_whole: bool,
    pub lessons: Lessons,
    /// What was held for it ahead of time.
    pub advance: Option<Hold>,
    pub spares_last_step: bool,
    /// What code has added to the conversation, after a reply that was of no use.
    pub nudge: String,
    /// Whether a provider has refused the reasoning that we sent back, so that none is sent.
    pub drops_states: bool,
    /// The size of the conversation, as it was last fitted.
    pub conversation_bytes: usize,
}

/// A request that is fitted to one model.
pub struct Prepared<'a> {
    messages: Vec<Message<'a>>,
    prefix_digest: Vec<u8>,
    size: Size,
}

pub struct Reply {
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub state: Option<ProviderState>,
    /// What to tell the reader, if it ended at the limit of its length.
    pub cut_off: Option<String>,
}

impl<'a> Chat<'a> {
    pub fn new(prompt: Prompt<'a>) -> Self {
        Self {
            prompt,
            preview: None,
            max_tokens: None,
            needs_whole: false,
            lessons: Lessons::default(),
            advance: None,
            spares_last_step: false,
            nudge: String::new(),
            drops_states: false,
            conversation_bytes: 0,
        }
    }

    pub fn shown_in(self, preview: &'a mut Preview) -> Self {
        Self { preview: Some(preview), ..self }
    }

    pub fn at_most(self, max_tokens: u32) -> Self {
        Self { max_tokens: Some(max_tokens), ..self }
    }

    pub fn whole(self) -> Self {
        Self { needs_whole: true, ..self }
    }

    fn output_limit(&self, target: &Target) -> u32 {
        let reasoning = if target.reasons() { REASONING_TOKENS } else { 0 };
        let safe = self.lessons.with_short_answers.contains(&target.name).then_some(SAFE_OUTPUT_TOKENS);
        let wanted = self.max_tokens.map(|tokens| tokens.saturating_add(reasoning));
        wanted.into_iter().chain(safe).fold(target.max_output_tokens, u32::min)
    }

    fn effort(&self, target: &Target) -> Option<Effort> {
        target.effort.filter(|_| !self.lessons.without_effort.contains(&target.name))
    }

    fn size(&self, target: &Target) -> Size {
        let (bytes, images) = (self.prompt.fixed_bytes() + self.conversation_bytes, self.prompt.images.len() as u64);
        let mut size = size_of(target, bytes, self.output_limit(target));
        // What the provider has counted once needs no bound of a token for each byte.
        if let Some((_, sent, tokens)) =
            self.lessons.last_request.as_ref().filter(|(model, sent, _)| *model == target.name && *sent <= bytes)
        {
            size.most_input = size.most_input.min(tokens + (bytes - sent) as u64 + PROVIDER_TOKENS);
            size.likely_input = tokens + estimate_tokens(bytes - sent);
        }
        size.most_input = (size.most_input + images * IMAGE_TOKENS.0).min(target.model.context_window.into());
        size.likely_input += images * IMAGE_TOKENS.1;
        size
    }

    /// Reads the stream to its end. The hold is kept up to date, since the turn may be stopped at any moment.
    async fn read(
        &mut self,
        endpoint: Endpoint<'_>,
        mut response: reqwest::Response,
        mut decoder: Box<dyn Decoder>,
        (hold, likely_input): (&mut Hold, u64),
        received: &mut Received,
    ) -> Result<(), Failure> {
        let model = &endpoint.target.model;
        let mut events = Events::new(model.api == guildhall_config::Api::Ollama);
        while !received.is_complete {
            let chunk = endpoint.patiently(response.chunk()).await?;
            let take = |data: &str| match received.is_complete {
                true => Ok(()),
                false => decoder.event(data, received).and_then(|()| received.check_bounds()),
            };
            let fed = match &chunk {
                Some(bytes) => events.feed(bytes, take),
                None => events.end(take),
            };
            let output = estimate_tokens(received.written_bytes).min(hold.output_tokens.into());
            let estimate = Tokens { input: likely_input, output, ..Tokens::default() };
            hold.due = Some(price(model, received.tokens, received.reported_usd, estimate));
            fed?;
            if let Some(preview) = self.preview.as_mut().filter(|_| received.calls.is_empty()) {
                preview.show(&received.text).await;
            }
            if chunk.is_none() {
                break;
            }
        }
        tokio::spawn(tokio::time::timeout(
            DRAIN_TIME,
            async move { while let Ok(Some(_)) = response.chunk().await {} },
        ));
        decoder.finish(received);
        match received.stop {
            Some(_) => Ok(()),
            None if events.stray.is_empty() || received.written_bytes > 0 => Err(Failure::broke_off()),
            None => Err(Failure::unreadable(&events.stray)),
        }
    }

    /// Names the limit that an answer of this length ran into.
    fn cut_off(&self, target: &Target, tokens: u32) -> String {
        let cause = match () {
            () if tokens < self.output_limit(target) => "as little is left of the budget",
            () if Some(tokens) == target.model.max_tokens => "which is the model's `maxTokens`",
            () if tokens < target.max_output_tokens => "which is all that this request could ask for",
            () if tokens == target.model.context_window.div_ceil(2) => "which is half of the model's `contextWindow`",
            () => "by `maxOutputTokens`",
        };
        format!("cut off at {tokens} tokens, {cause}")
    }
}

impl<'a> Request for Chat<'a> {
    const OPERATION: &'static str = "chat";
    type Body = Prepared<'a>;
    type Output = Reply;

    fn obstacle(&self, target: &Target) -> Option<&'static str> {
        let is_blind = target.model.listing.as_ref().is_some_and(|listing| !listing.vision);
        (is_blind && !self.prompt.images.is_empty()).then_some("it can't see images. Set `imageModel` to one that can")
    }

    fn prepare(&mut self, target: &Target) -> (Prepared<'a>, Size) {
        let (prompt, model) = (self.prompt, &target.model);
        let room = target.room(prompt.fixed_bytes()).within(self.lessons.squeezed_to.unwrap_or(usize::MAX));
        let mut messages = history::fit(&prompt, &self.nudge, target.reader(), room).messages;
        for reply in messages.iter_mut().filter_map(Message::as_assistant_mut) {
            reply.state.take_if(|_| self.drops_states);
            reply.calls.iter_mut().for_each(|call| prompt.tools.to_model(model, call));
        }
        let prefix_digest = match model.is_claude() {
            true => prefix::keep_valid_states(prompt.system, prompt.tools.offered_to(model), &mut messages),
            false => Vec::new(),
        };
        self.conversation_bytes = total_bytes(&messages);
        let size = self.size(target);
        (Prepared { messages, prefix_digest, size }, size)
    }

    async fn send(&mut self, endpoint: Endpoint<'_>, body: Prepared<'a>, hold: &mut Hold) -> Result<Reply, Failure> {
        if let Some(preview) = &mut self.preview {
            preview.withdraw().await;
        }
        let (target, Prompt { system, tools, images, .. }) = (endpoint.target, self.prompt);
        let (model, max_tokens, effort) = (&target.model, hold.output_tokens, self.effort(target));
        let must_call = tools.is_required && self.prompt.present.steps.is_empty();
        let request = wire::Request {
            model,
            system,
            tools: tools.offered_to(model),
            must_call,
            messages: &body.messages,
            images,
            max_tokens,
            effort,
        };
        let (path, json, decoder): (_, Value, _) = wire::encode(&request);
        let response = endpoint.send(&path, Some(json)).await?;

        let mut received = Received::default();
        let read = self.read(endpoint, response, decoder, (hold, body.size.likely_input), &mut received).await;
        read.map_err(|failure| Failure {
            reason: endpoint.without_key(&failure.reason),
            is_billed: failure.is_billed || received.written_bytes > 0,
            ..failure
        })?;
        Span::current().record("gen_ai.response.finish_reasons", received.stop.as_ref().map(Stop::word));
        let cut_off = (received.stop == Some(Stop::Length)).then(|| self.cut_off(target, max_tokens));
        verdict::judge(&mut received, tools, cut_off.as_deref(), self.needs_whole).map_err(Failure::billed)?;

        if received.tokens.input > 0 && images.is_empty() {
            let bytes = self.prompt.fixed_bytes() + self.conversation_bytes;
            self.lessons.last_request = Some((target.name.clone(), bytes, received.tokens.input));
        }
        // A server that is known only by its protocol has no use for the reasoning behind a finished answer.
        let is_wanted = !received.calls.is_empty() || (model.dialect != Dialect::Plain && cut_off.is_none());
        let state = received.state.filter(|_| is_wanted).map(|state| ProviderState {
            model: target.name.clone(),
            api: target.reader().api.to_owned(),
            json: state.to_string(),
            prefix_digest: body.prefix_digest,
        });
        let cut_off = cut_off.map(|cause| format!("(The reply was {cause}.)"));
        Ok(Reply { text: received.text, calls: received.calls, state, cut_off })
    }

    fn take_advance(&mut self) -> Option<Hold> {
        self.advance.take()
    }

    fn spares_last_step(&self) -> bool {
        self.spares_last_step
    }

    fn repair(&mut self, flaw: Flaw, target: &Target) -> bool {
        let learn = |models: &mut Vec<String>| {
            !models.contains(&target.name) && {
                models.push(target.name.clone());
                true
            }
        };
        let nudge = match flaw {
            Flaw::TooLong => {
                let can_shrink = !self.prompt.past.is_empty() || !self.prompt.present.steps.is_empty();
                self.lessons.squeezed_to =
                    can_shrink.then_some(self.conversation_bytes / 2).or(self.lessons.squeezed_to);
                return can_shrink;
            }
            Flaw::StaleState | Flaw::Effort
                if self.effort(target).is_none() || flaw == Flaw::StaleState && !self.drops_states =>
            {
                return !std::mem::replace(&mut self.drops_states, true);
            }
            Flaw::StaleState | Flaw::Effort => {
                warn!(model = target.name, "the model refused `thinkingDefault`, and is asked again without it");
                return learn(&mut self.lessons.without_effort);
            }
            Flaw::OutputLimit => {
                return self.output_limit(target) > SAFE_OUTPUT_TOKENS && learn(&mut self.lessons.with_short_answers);
            }
            Flaw::EmptyReply => NUDGE_EMPTY,
            Flaw::BadCall => NUDGE_CALL,
            Flaw::CutOff => NUDGE_CUT,
        };
        // An answer that filled its limit twice would do so again, at the highest price that a call can have.
        std::mem::replace(&mut self.nudge, code_line(nudge)) != self.nudge || flaw != Flaw::CutOff
    }
}

/// A token is at least a byte.
pub(super) fn size_of(target: &Target, bytes: usize, most_output: u32) -> Size {
    let most_input = (bytes as u64 + PROVIDER_TOKENS).min(target.model.context_window.into());
    Size { most_input, likely_input: estimate_tokens(bytes), most_output }
}
