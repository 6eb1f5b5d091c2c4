//! The edge at which a message's strings become the domain's types.
//!
//! The messages keep their strings, because clients and stored records depend on them.

use guildhall_domain::tool::canonical_tool;
use guildhall_domain::{
    Audience, BotId, DeliveryId, InvalidAudience, JobId, MessageId, PersonId, Platform, Reason, RoomId, RoomPath,
    SessionId, Speaker, ToolProperties, TurnId,
};
use guildhall_text::Language;

use crate::common::{self, Address, Attachment, Event, Outbound, PeerKind, Sender, ToolResult, Turn};
use crate::{router, runtime, tools};

impl Event {
    /// The files that its sender attached or forwarded, and not those of a message that it answers.
    pub fn sent_files(&self) -> impl Iterator<Item = &Attachment> {
        let only_forwards = self.quotations.iter().all(|quotation| quotation.is_forward);
        self.attachments.iter().filter(move |file| only_forwards || !file.is_quoted)
    }

    pub fn id(&self) -> MessageId {
        self.message_id.as_str().into()
    }

    /// The bot that received this copy.
    pub fn bot(&self) -> BotId {
        BotId::new(&self.channel, &self.account_id)
    }

    pub fn is_api_call(&self) -> bool {
        self.channel == Platform::API
    }

    /// The conversation that an API caller keeps in view, as the console and a terminal do.
    pub fn conversation_id(&self) -> Option<&str> {
        self.api.as_ref().map(|api| api.conversation_id.as_str()).filter(|id| !id.is_empty())
    }

    pub fn is_direct(&self) -> bool {
        self.peer.as_ref().is_some_and(|peer| peer.kind() == PeerKind::Direct)
    }

    pub fn is_from_bot(&self) -> bool {
        self.sender.as_ref().is_some_and(|sender| sender.is_bot)
    }

    pub fn peer_id(&self) -> &str {
        self.peer.as_ref().map_or("", |peer| &peer.id)
    }

    /// The room of a thread or topic.
    pub fn parent_id(&self) -> Option<&str> {
        match (&self.parent_peer, RoomPath::parse(self.peer_id())) {
            _ if self.is_direct() => None,
            (Some(parent), _) => Some(&parent.id),
            (None, path) => path.thread.map(|_| path.room),
        }
    }

    /// The platform's id for the room, whichever of its threads the message is in.
    pub fn room_id(&self) -> &str {
        self.parent_id().unwrap_or(self.peer_id())
    }

    pub fn sender_id(&self) -> &str {
        self.sender.as_ref().map_or("", |sender| &sender.id)
    }

    pub fn person(&self) -> PersonId {
        PersonId::new(&self.channel, self.sender_id())
    }
}

impl common::ApiRequest {
    /// The id of the conversation that is a person's lasting session.
    pub const MAIN_CONVERSATION: &str = "main";
}

impl common::OwnerCommand {
    /// The session of the conversation that shows its answer, if it came from the console or a terminal.
    pub fn chat(&self) -> Option<SessionId> {
        (!self.chat_session_id.is_empty()).then(|| self.chat_session_id.as_str().into())
    }
}

impl Sender {
    pub fn known_language(&self) -> Option<Language> {
        Language::of_tag(&self.language)
    }
}

impl Turn {
    /// The delivery of its reply, when the workflow service posts that.
    pub fn reported_reply_id(&self) -> guildhall_domain::DeliveryId {
        format!("{}:reply", self.id).into()
    }

    pub fn turn_id(&self) -> TurnId {
        self.id.as_str().into()
    }

    /// The paths of the attachments that go with any work that it hands on. A sender's own voice note is their words.
    pub fn paths_to_hand_on(&self) -> Vec<String> {
        let own = self.attachments.iter().filter(|file| !file.path.is_empty() && (!file.is_voice || file.is_quoted));
        own.map(|file| file.path.clone()).chain(self.handed_paths.iter().cloned()).collect()
    }

    /// There is no default: a turn whose audience can't be read must not run.
    pub fn audience(&self) -> Result<Audience, InvalidAudience> {
        self.audience.parse()
    }

    pub fn session_id(&self) -> SessionId {
        SessionId::new(&self.session_key, &self.audience)
    }

    /// The session of the conversation, in the console or a terminal, that its work began in.
    pub fn chat_session_id(&self) -> Option<SessionId> {
        (!self.chat_session_key.is_empty()).then(|| SessionId::new(&self.chat_session_key, &self.audience))
    }

    /// Whether that conversation shows its reply. A reply to a teammate's message goes to the teammate.
    pub fn is_shown_in_chat(&self) -> bool {
        let is_for_teammate = self.cause.as_ref().is_some_and(|cause| cause.kind() == common::CauseKind::Send);
        !self.chat_session_key.is_empty() && self.chat_session_key == self.session_key && !is_for_teammate
    }

    /// The lane beside its session's that it runs in, if it leaves the transcript alone. It then waits for none of the
    /// session's turns, and none of them waits for it.
    pub fn side_lane(&self) -> Option<&'static str> {
        match self.command.as_str() {
            "status" | "usage" => Some("aside"),
            _ => self.ended_conversation.as_ref().map(|_| "notes"),
        }
    }

    /// Whoever sent the message that it goes back to.
    pub fn person(&self) -> Option<PersonId> {
        self.sender.as_ref().map(|sender| PersonId::new(&self.channel, &sender.id))
    }

    /// The task or run that waits for this turn, and for the turns that its pending calls will start.
    pub fn job(&self) -> Option<JobId> {
        JobId::parse(&self.report_to)
    }
}

impl common::Attachment {
    /// Whether it was saved, and its platform calls it a picture. An SVG is text.
    pub fn is_picture(&self) -> bool {
        !self.path.is_empty() && self.media_type.starts_with("image/") && !self.media_type.contains("svg")
    }
}

impl Address {
    /// The bot that posts.
    pub fn bot(&self) -> BotId {
        BotId::new(&self.channel, &self.account_id)
    }

    pub fn room(&self) -> Option<RoomId> {
        (!self.conversation_id.is_empty()).then(|| RoomId::new(&self.channel, &self.conversation_id))
    }

    /// The person who is written to in private, where the address names one.
    pub fn person(&self) -> Option<PersonId> {
        (!self.user_id.is_empty()).then(|| PersonId::new(&self.channel, &self.user_id))
    }
}

impl Outbound {
    pub fn delivery_id(&self) -> DeliveryId {
        self.id.as_str().into()
    }
}

impl router::Decision {
    /// The agents that get a turn. A message that code takes has an assignment too, but no turn.
    pub fn answering(&self) -> &[router::Assignment] {
        if self.outcome() == router::Outcome::Answer { &self.assignments } else { &[] }
    }

    /// `None` if an application took the message.
    pub fn known_reason(&self) -> Option<Reason> {
        Reason::parse(&self.reason)
    }
}

impl runtime::Exchange {
    /// The first person who spoke in it, or on whose behalf it was.
    pub fn person(&self) -> Option<PersonId> {
        let mut speakers = self.inputs.iter().flat_map(|input| [&input.speaker, &input.on_behalf_of]);
        speakers.find_map(|speaker| Speaker::parse(speaker)?.into_person())
    }
}

impl ToolResult {
    /// What its tool does. A result with no receipt, or from format 1, does not say, so its tool is looked up.
    pub fn properties(&self) -> ToolProperties {
        properties_of(&self.tool, self.receipt.as_ref().and_then(|receipt| receipt.properties))
    }
}

impl tools::Tool {
    pub fn properties(&self) -> ToolProperties {
        properties_of(&self.name, self.properties)
    }
}

fn properties_of(tool: &str, stated: Option<common::ToolProperties>) -> ToolProperties {
    let built_in = || ToolProperties::of_builtin(&canonical_tool(tool));
    stated.map(Into::into).or_else(built_in).unwrap_or(ToolProperties::UNKNOWN)
}

macro_rules! convert {
    ($($from:ty => $to:ty),*) => {$(
        impl From<$from> for $to {
            fn from(tool: $from) -> Self {
                Self {
                    changes: tool.changes,
                    is_verifiable: tool.is_verifiable,
                    is_local: tool.is_local,
                    reaches_outside: tool.reaches_outside,
                    brings_outside_text: tool.brings_outside_text,
                    writes_files: tool.writes_files,
                    runs_commands: tool.runs_commands,
                    delegates: tool.delegates,
                }
            }
        }
    )*};
}

convert!(ToolProperties => common::ToolProperties, common::ToolProperties => ToolProperties);
