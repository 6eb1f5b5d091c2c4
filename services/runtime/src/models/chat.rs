//! One streamed request to a chat model.

use std::time::Duration;

use guildhall_config::catalogue::Dialect;
use guildhall_config::{Api, Effort};
use guildhall_proto::common::{ProviderState, ToolCall};
use guildhall_proto::runtime::Image;
use guildhall_text::say;
use tracing::Span;

use super::chain::Size;
use super::failure::{Diagnosis, Failure, Flaw};
use super::repairs::{Repairs, Sent};
use super::validate::{Needs, validate};
use super::wire::http::Endpoint;
use super::wire::{self, Decoder, Events, Received, Stop};
use super::{Request, Target, prefix};
use crate::budget::{Hold, Tokens, price};
use crate::localized::Localized;
use crate::preview::Preview;
use crate::prompt::messages::{Message, place_pictures, total_bytes};
use crate::prompt::{Prompt, history, pictures};
use crate::steps;
use crate::text::{code_line, estimate_tokens, paragraphs};

/// Allowed for what a provider adds by itself, such as its instructions on tool use.
const PROVIDER_TOKENS: u64 = 600;
/// No provider counts a fitted picture as more, and most count one as about the second.
const IMAGE_TOKENS: (u64, u64) = (5_000, 1_500);
/// One model counts many times as much, at a lower price.
const DENSE_IMAGE_TOKENS: (&str, u64) = ("gpt-4o-mini", 50_000);
const BLIND: &str = "You can't see pictures, so those in this conversation are not shown to you. If one matters, say so, \
    and that an owner can set imageModel to a model that can";
/// Added to a caller's own limit, for a model that reasons before it answers.
const REASONING_TOKENS: u32 = 8_192;
/// How long a response's end is waited for once its last event has come, so that its connection can be used again.
const DRAIN_TIME: Duration = Duration::from_secs(1);

/// The provider's token count for a turn's last request. It is a much tighter bound than one token for each byte.
pub struct Counted {
    model: String,
    /// How many messages it had, and their size.
    messages: usize,
    bytes: usize,
    tokens: u64,
}

impl Counted {
    /// Narrows the size of a request that begins as the counted one did.
    pub(super) fn narrow(&self, size: &mut Size, conversation_bytes: usize) {
        let added = conversation_bytes.saturating_sub(self.bytes);
        size.most_input = size.most_input.min(self.tokens + added as u64 + PROVIDER_TOKENS);
        size.likely_input = self.tokens + estimate_tokens(added);
    }

    pub(super) fn is_by(&self, target: &Target) -> bool {
        self.model == target.name
    }
}

pub struct Chat<'a> {
    prompt: Prompt<'a>,
    preview: Option<&'a mut Preview>,
    /// The longest answer that the caller wants.
    max_tokens: Option<u32>,
    /// Whether an answer that is cut off is of no use.
    needs_whole: bool,
    pub repairs: Repairs,
    pub counted: Option<Counted>,
    /// What was held for it ahead of time.
    pub held_ahead: Option<Hold>,
    pub spares_last_step: bool,
    /// The size of the conversation, as it was last fitted.
    pub conversation_bytes: usize,
}

/// A request that is fitted to one model.
pub struct Prepared<'a> {
    messages: Vec<Message<'a>>,
    images: Vec<(usize, &'a Image)>,
    prefix_digest: Vec<u8>,
    size: Size,
}

pub struct Reply {
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub state: Option<ProviderState>,
    /// What to tell the reader, if it ended at the limit of its length.
    pub cut_off: Option<Localized>,
}

impl<'a> Chat<'a> {
    pub fn new(prompt: Prompt<'a>) -> Self {
        Self {
            prompt,
            preview: None,
            max_tokens: None,
            needs_whole: false,
            repairs: Repairs::default(),
            counted: None,
            held_ahead: None,
            spares_last_step: false,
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
        let safe = self.repairs.output_limits.get(&target.name).copied();
        let wanted = self.max_tokens.map(|tokens| tokens.saturating_add(reasoning));
        wanted.into_iter().chain(safe).fold(target.max_output_tokens, u32::min)
    }

    fn effort(&self, target: &Target) -> Option<Effort> {
        target.effort.filter(|_| !self.repairs.without_effort.contains(&target.name))
    }

    /// Whether a question is about its pictures alone, so that a model which can't see is of no use.
    fn needs_sight(&self) -> bool {
        self.prompt.pictures.iter().any(|picture| picture.path.is_none())
    }

    fn size(&self, target: &Target, messages: &[Message], images: u64) -> Size {
        let bytes = self.prompt.fixed_bytes() + self.conversation_bytes;
        let mut size = size_of(target, bytes, self.output_limit(target));
        // Once anything in it has been shortened, the count says nothing of what is left.
        let is_prefix = |last: &&Counted| messages.get(..last.messages).map(total_bytes) == Some(last.bytes);
        if let Some(last) = self.counted.as_ref().filter(|last| last.is_by(target)).filter(is_prefix) {
            last.narrow(&mut size, self.conversation_bytes);
        }
        let each = if target.model.id.contains(DENSE_IMAGE_TOKENS.0) { DENSE_IMAGE_TOKENS.1 } else { IMAGE_TOKENS.0 };
        size.most_input = (size.most_input + images * each).min(target.model.context_window.into());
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
        let mut events = Events::new(model.api == Api::Ollama);
        while !received.is_complete {
            let chunk = self.while_showing(endpoint.within_silence_limit(response.chunk()), &received.text).await;
            let chunk = chunk.map_err(|failure| failure.billed_if(events.has_begun))?;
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
            match &mut self.preview {
                Some(preview) if received.calls.is_empty() => preview.show(&received.text).await,
                // What the model said before its calls is shown to its end. A reply's end comes with the result.
                Some(preview) => preview.catch_up(&received.text).await,
                None => {}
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
            // A model may have been reasoning unseen.
            None if events.stray.is_empty() || events.has_begun => {
                Err(Failure::broke_off().billed_if(events.has_begun))
            }
            None => Err(Failure::unreadable(&events.stray)),
        }
    }

    /// Waits for the provider, and meanwhile shows the text that the preview has held back.
    async fn while_showing<T>(&mut self, next: impl Future<Output = T>, written: &str) -> T {
        let mut next = std::pin::pin!(next);
        if let Some(preview) = &mut self.preview {
            tokio::select! {
                biased;
                next = &mut next => return next,
                () = preview.until_due() => preview.catch_up(written).await,
            }
        }
        next.await
    }

    /// Names the limit that an answer of this length ran into.
    fn cut_off(&self, target: &Target, tokens: u32) -> Localized {
        let limit = match () {
            () if tokens < self.output_limit(target) => "budget",
            () if Some(tokens) == target.model.max_tokens => "model",
            () if tokens < target.max_output_tokens => "request",
            () if tokens == target.model.context_window.div_ceil(2) => "window",
            () => "setting",
        };
        Localized::new(|language| say!(language, "length-limit", tokens = tokens, limit = limit))
    }
}

impl<'a> Request for Chat<'a> {
    const OPERATION: &'static str = "chat";
    type Body = Prepared<'a>;
    type Output = Reply;

    fn unsupported_by(&self, target: &Target) -> Option<Failure> {
        (target.sees() == Some(false) && self.needs_sight())
            .then(|| Failure::new(Diagnosis::Rejected, |language| say!(language, "model-no-vision")))
    }

    fn prepare(&mut self, target: &Target) -> (Prepared<'a>, Size) {
        let (prompt, model) = (self.prompt, &target.model);
        let capacity =
            target.capacity(prompt.fixed_bytes()).within(self.repairs.max_conversation_bytes.unwrap_or(usize::MAX));
        let is_blind = target.sees() == Some(false) || self.repairs.without_pictures.contains(&target.name);
        let of_messages = prompt.present.inputs.iter().flat_map(|input| &input.pictures);
        let is_missing_one =
            is_blind && of_messages.chain(pictures::in_last_results(&prompt.present.steps)).next().is_some();
        let nudge =
            paragraphs([self.repairs.nudge.as_str(), &if is_missing_one { code_line(BLIND) } else { String::new() }]);
        let mut messages = history::fit(&prompt, &nudge, target.reader(), capacity).messages;
        let images = if is_blind { Vec::new() } else { place_pictures(prompt.pictures, &messages) };
        for reply in messages.iter_mut().filter_map(Message::as_assistant_mut) {
            reply.state.take_if(|_| self.repairs.drops_states);
            reply.calls.iter_mut().for_each(|call| prompt.tools.to_model(model, call));
        }
        let prefix_digest = match model.is_claude() {
            true => prefix::keep_valid_states(prompt.system, prompt.tools.offered_to(model), &images, &mut messages),
            false => Vec::new(),
        };
        self.conversation_bytes = total_bytes(&messages);
        let size = self.size(target, &messages, images.len() as u64);
        (Prepared { messages, images, prefix_digest, size }, size)
    }

    async fn send(&mut self, endpoint: Endpoint<'_>, body: Prepared<'a>, hold: &mut Hold) -> Result<Reply, Failure> {
        if let Some(preview) = &mut self.preview {
            preview.withdraw().await;
        }
        let (target, Prompt { system, tools, .. }, images) = (endpoint.target, self.prompt, &body.images);
        let (model, max_tokens, effort) = (&target.model, hold.output_tokens, self.effort(target));
        let request = wire::Request {
            model,
            system,
            tools: tools.offered_to(model),
            messages: &body.messages,
            images,
            max_tokens,
            effort,
        };
        let (path, json, decoder) = wire::encode(&request);
        let may_do_without = !images.is_empty() && !self.needs_sight();
        let response = endpoint
            .send(&path, Some(json))
            .await
            .map_err(|failure| if may_do_without { failure.of_pictures() } else { failure })?;

        let mut received = Received::default();
        let read = self.read(endpoint, response, decoder, (hold, body.size.likely_input), &mut received).await;
        read.map_err(|failure| Failure {
            reason: failure.reason.map(|reason| endpoint.without_key(reason)),
            is_billed: failure.is_billed || received.written_bytes > 0,
            ..failure
        })?;
        Span::current().record("gen_ai.response.finish_reasons", received.stop.as_ref().map(Stop::word));
        let cut_off = (received.stop == Some(Stop::Length)).then(|| self.cut_off(target, max_tokens));
        let has_posted = steps::posted_here(&self.prompt.present.steps).next().is_some();
        let needs = Needs { whole: self.needs_whole, words: !has_posted };
        validate(&mut received, tools, cut_off.as_ref(), needs).map_err(Failure::billed)?;

        if received.tokens.input > 0 && images.is_empty() {
            let (messages, bytes) = (body.messages.len(), self.conversation_bytes);
            self.counted = Some(Counted { model: target.name.clone(), messages, bytes, tokens: received.tokens.input });
        }
        // A server that is known only by its protocol has no use for the reasoning behind a finished answer.
        let is_wanted = !received.calls.is_empty() || (model.dialect != Dialect::Plain && cut_off.is_none());
        let state = received.state.filter(|_| is_wanted).map(|state| ProviderState {
            model: target.name.clone(),
            api: target.reader().api.to_owned(),
            json: state.to_string(),
            prefix_digest: body.prefix_digest,
        });
        let cut_off = cut_off
            .map(|limit| Localized::new(|language| say!(language, "reply-cut-off", limit = limit.get(language))));
        Ok(Reply { text: received.text, calls: received.calls, state, cut_off })
    }

    fn take_held_ahead(&mut self) -> Option<Hold> {
        self.held_ahead.take()
    }

    fn spares_last_step(&self) -> bool {
        self.spares_last_step
    }

    fn repair(&mut self, flaw: Flaw, target: &Target) -> bool {
        let can_shrink = !self.prompt.past.is_empty() || !self.prompt.present.steps.is_empty();
        let sent = Sent {
            model: &target.name,
            has_effort: self.effort(target).is_some(),
            output_limit: self.output_limit(target),
            shrinkable_bytes: can_shrink.then_some(self.conversation_bytes),
        };
        self.repairs.repair(flaw, &sent)
    }
}

/// A token is at least a byte.
pub(super) fn size_of(target: &Target, bytes: usize, most_output: u32) -> Size {
    let most_input = (bytes as u64 + PROVIDER_TOKENS).min(target.model.context_window.into());
    Size { most_input, likely_input: estimate_tokens(bytes), most_output }
}
