//! `message`.

mod destination;

use std::time::Duration;

use guildhall_config::Descriptor;
use guildhall_policy::Mode;
use guildhall_proto::common::{Address, Delivery, DeliveryStatus, Outbound, OutboundFile, Receipt};
use guildhall_store::Commit;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::task::block_in_place;

use crate::call::Call;
use crate::files::MAX_FILE_BYTES;
use crate::media::turn_files;
use crate::plan::Risk;
use crate::tool::{Output, Plan, Subject, Tool, ToolError};

/// The wait for the gateway, after which the model is told that the post is queued.
const POLL: Duration = Duration::from_millis(25);
const POLLS: u32 = 600;

pub struct Message;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Args {
    action: Option<Action>,
    #[schemars(length(max = 40_000))]
    message: Option<String>,
    /// channel:ID, user:ID or CHAT:topic:N. Default: here
    target: Option<String>,
    #[schemars(description = format!("{}. Default: this one", Descriptor::names()))]
    channel: Option<String>,
    thread_id: Option<String>,
    thread_name: Option<String>,
    /// The message to reply to, react to or open a thread on
    message_id: Option<String>,
    emoji: Option<String>,
    /// A workspace file to attach
    media: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Action {
    Send,
    ThreadCreate,
    ThreadReply,
    React,
}

impl Args {
    fn check(&self) -> Result<(), ToolError> {
        let has = |text: &Option<String>| text.as_ref().is_some_and(|text| !text.trim().is_empty());
        match self.action {
            Some(Action::React) if !has(&self.emoji) => Err(ToolError::refused("react needs emoji")),
            Some(Action::ThreadCreate) if !has(&self.thread_name) => {
                Err(ToolError::refused("thread-create needs threadName"))
            }
            Some(Action::React | Action::ThreadCreate) => Ok(()),
            _ if has(&self.message) || has(&self.media) => Ok(()),
            _ => Err(ToolError::refused("give message or media")),
        }
    }
}

impl Tool for Message {
    type Args = Args;
    const NAME: &str = "message";
    const DESCRIPTION: &str = "Post in a room or thread now, open a thread, or react. Your reply is posted without this. \
        Writing outside this room needs an owner's approval.";
    const ALIASES: &[(&str, &str)] = &[
        ("to", "target"),
        ("channelId", "target"),
        ("replyTo", "messageId"),
        ("text", "message"),
        ("content", "message"),
        ("path", "media"),
        ("filePath", "media"),
        ("caption", "message"),
    ];
    const IGNORED: &[&str] = &["accountId", "autoArchiveMin"];

    async fn plan(call: &Call, args: &Args) -> Result<Plan, ToolError> {
        args.check()?;
        let destination = destination::find(call.config(), &call.turn, &call.audience, args)?;
        let risk = if destination.is_here { Risk::Usual } else { Risk::OutsideConversation };
        let attached = args.media.as_ref().map(|path| call.files().given_subject(path)).transpose()?;
        Ok(Plan {
            subjects: [Subject::Recipient(destination.recipient)].into_iter().chain(attached).collect(),
            risk,
            ..Plan::default()
        })
    }

    async fn run(call: &Call, args: Args) -> Result<Output, ToolError> {
        let address = Some(destination::find(call.config(), &call.turn, &call.audience, &args)?.address);
        let spot = |it: &Address| {
            (it.channel.clone(), it.conversation_id.clone(), it.thread_id.clone(), it.new_thread_name.clone())
        };
        let is_where_reply_goes = address.as_ref().map(spot) == call.turn.reply_address.as_ref().map(spot);
        let mut outbound = Outbound { address, ..blank(call) };
        if args.action == Some(Action::React) {
            outbound.reaction = args.emoji.unwrap_or_default();
        } else {
            outbound.as_reply = args.message_id.is_some() && args.action != Some(Action::ThreadCreate);
            outbound.text =
                args.message.filter(|text| !text.trim().is_empty()).or(args.thread_name).unwrap_or_default();
            if let Some(path) = args.media {
                outbound.files.push(attachment(call, path)?);
            }
        }
        let output = post(call, &outbound).await?;
        let posted_here = if is_where_reply_goes { outbound.text } else { String::new() };
        Ok(Output { receipt: Receipt { posted_here, ..output.receipt }, ..output })
    }
}

/// A large file stays out of Redis. The gateway fetches it, as it does a reply's.
fn attachment(call: &Call, path: String) -> Result<OutboundFile, ToolError> {
    let name = path.rsplit('/').next().unwrap_or(&path).to_owned();
    let files = call.files();
    let content = block_in_place(|| files.media(&files.given(&path, Mode::Read)?))?;
    let content = turn_files::without_secrets(call, &path, content)?;
    if content.len() as u64 <= MAX_FILE_BYTES {
        return Ok(OutboundFile { name, content, ..OutboundFile::default() });
    }
    turn_files::for_reply(call, &path)?;
    Ok(OutboundFile { name, path, turn_id: call.turn.id.clone(), ..OutboundFile::default() })
}

/// A call's post, with nothing in it yet.
pub(super) fn blank(call: &Call) -> Outbound {
    let (id, agent_id, turn_id) = (call.id.clone(), call.turn.agent_id.clone(), call.turn.id.clone());
    Outbound { id, agent_id, turn_id, is_unexposed: call.request.provenance.is_none(), ..Outbound::default() }
}

/// Queues a post, and waits a while to say what became of it.
pub(super) async fn post(call: &Call, outbound: &Outbound) -> Result<Output, ToolError> {
    Commit::new()
        .queue_outbound(outbound)
        .run(call.store())
        .await
        .map_err(|error| ToolError::Unknown(error.to_string()))?;
    let output = match delivered(call).await {
        None => Output::text("Queued. It is not posted yet, and will be; do not send it again."),
        Some(dead) if dead.status() == DeliveryStatus::Dead => undelivered(dead).into_output(true),
        Some(Delivery { posted_ids, thread_id, .. }) => {
            let facts = [("messageId", posted_ids.first()), ("threadId", Some(&thread_id).filter(|id| !id.is_empty()))];
            let facts: String = facts.iter().filter_map(|(name, id)| Some(format!(" {name}: {}", (*id)?))).collect();
            Output::text(format!("Sent.{facts}"))
        }
    };
    Ok(Output { receipt: Receipt { delivery_id: outbound.id.clone(), ..Receipt::default() }, ..output })
}

/// A model that hears "failed" sends it again, so that is said only when nothing can have been posted.
fn undelivered(Delivery { posted_ids, is_in_doubt, detail, .. }: Delivery) -> ToolError {
    match (posted_ids.len(), is_in_doubt) {
        (0, false) => ToolError::Failed(detail),
        (0, true) => ToolError::Unknown(format!("it may have been posted: {detail}")),
        (parts, _) => ToolError::Unknown(format!("{parts} of its parts went out, and the rest may not have: {detail}")),
    }
}

async fn delivered(call: &Call) -> Option<Delivery> {
    for _ in 0..POLLS {
        tokio::time::sleep(POLL).await;
        if let Some(ended) = call
            .store()
            .delivery(&call.id.as_str().into())
            .await
            .ok()?
            .filter(|it| it.status() != DeliveryStatus::Sending)
        {
            return Some(ended);
        }
    }
    None
}
