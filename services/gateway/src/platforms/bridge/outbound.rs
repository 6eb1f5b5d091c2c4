//! Posts, and a bot's other calls, as calls to its bridge.

use std::sync::Arc;
use std::time::Duration;

use guildhall_config::BotAccount;
use guildhall_config::platforms::bridge::{ID_RULE, is_id};
use guildhall_proto::common::{Address, Button};
use guildhall_proto::gateway::bridge_call::Action;
use guildhall_proto::gateway::{
    BridgeCall, BridgeEdit, BridgePost, BridgeReaction, BridgeResult, BridgeUpload, PostPart, ProbeCheck, bridge_post,
};

use super::markup::text_of;
use crate::channels::adapter::{Body, Bot, Found, MessageSender, Port, Post, Posted, check};
use crate::channels::error::PlatformError;

const TYPING_SECONDS: u32 = 10;
const TYPING_PAUSE: Duration = Duration::from_secs(8);

pub struct BridgeSender(pub Arc<Port>);

/// Makes one call about the conversation and thread of an address.
pub(super) async fn call(port: &Port, address: &Address, action: Action) -> Result<BridgeResult, PlatformError> {
    let (conversation_id, thread_id) = (address.conversation_id.clone(), address.thread_id.clone());
    port.attached()?
        .call(BridgeCall { conversation_id, thread_id, action: Some(action), ..BridgeCall::default() })
        .await
}

fn id_in(result: BridgeResult) -> Result<String, PlatformError> {
    let invalid = || PlatformError::refused(format!("the bridge did it, but the id in its result {ID_RULE}"));
    Some(result.id).filter(|id| is_id(id)).ok_or_else(invalid)
}

#[tonic::async_trait]
impl MessageSender for BridgeSender {
    async fn identify(&self) -> Result<Bot, PlatformError> {
        Ok(self.0.attached()?.bot.clone())
    }

    async fn is_in_room(&self, room: &str) -> Result<bool, PlatformError> {
        match call(&self.0, &Address::default(), Action::CheckRoom(room.to_owned())).await {
            // A bridge need not be able to tell.
            Err(error) if error.is_refusal() => Ok(true),
            checked => Ok(!checked?.is_absent),
        }
    }

    async fn open(&self, mut address: Address) -> Result<Address, PlatformError> {
        if address.conversation_id.is_empty() {
            let opened = call(&self.0, &Address::default(), Action::OpenPrivate(address.user_id.clone())).await?;
            address.conversation_id = id_in(opened)?;
        }
        // A thread hangs on a message, and has no name. If none is answered, it hangs on the first one posted.
        if !address.new_thread_name.is_empty() && address.thread_id.is_empty() {
            address.thread_id.clone_from(&address.reply_to_id);
        }
        Ok(address)
    }

    async fn post(&self, post: &Post<'_>) -> Result<Posted, PlatformError> {
        let body = match post.body {
            Body::Text(part, buttons) => bridge_post::Body::Text(text_of(part, buttons)),
            Body::File(file) => bridge_post::Body::File(BridgeUpload {
                name: file.name.clone(),
                content: file.content.clone(),
                is_voice: file.is_voice,
            }),
        };
        let address = post.address;
        let reply_to_id = if post.as_reply { address.reply_to_id.clone() } else { String::new() };
        let action = Action::Post(BridgePost { key: post.key.clone(), reply_to_id, body: Some(body) });
        let id = id_in(call(&self.0, address, action).await?)?;
        let opens_thread = !address.new_thread_name.is_empty() && address.thread_id.is_empty();
        Ok(Posted { opened_thread: opens_thread.then(|| id.clone()), ..Posted::message(id) })
    }

    async fn find(&self, _: &Post<'_>) -> Result<Found, PlatformError> {
        Ok(if self.0.attached()?.link.discards_repeats { Found::SafeToRepeat } else { Found::CannotTell })
    }

    async fn edit(
        &self,
        address: &Address,
        id: &str,
        part: &PostPart,
        buttons: &[Button],
    ) -> Result<(), PlatformError> {
        let edit = BridgeEdit { message_id: id.to_owned(), text: Some(text_of(part, buttons)) };
        call(&self.0, address, Action::Edit(edit)).await.map(drop)
    }

    async fn delete(&self, address: &Address, id: &str) -> Result<(), PlatformError> {
        call(&self.0, address, Action::Delete(id.to_owned())).await.map(drop)
    }

    /// A bridge that can't edit could never finish a preview. Taking it as a draft keeps it from being posted.
    async fn show_draft(&self, _: &Address, _: &str, _: &PostPart) -> Result<bool, PlatformError> {
        Ok(!self.0.attached()?.link.can_edit)
    }

    async fn react(&self, address: &Address, emoji: &str) -> Result<(), PlatformError> {
        let reaction = BridgeReaction { message_id: address.reply_to_id.clone(), emoji: emoji.to_owned() };
        call(&self.0, address, Action::React(reaction)).await.map(drop)
    }

    async fn show_typing(&self, address: &Address) -> Result<Option<Duration>, PlatformError> {
        call(&self.0, address, Action::ShowTyping(TYPING_SECONDS)).await.map(|_| Some(TYPING_PAUSE))
    }

    async fn probe(&self, _: &BotAccount) -> Result<Vec<ProbeCheck>, PlatformError> {
        let repeats = match self.0.attached()?.link.discards_repeats {
            true => "it discards a repeated post, so none appears twice",
            false => "it can't discard a repeated post, so one whose result is lost may appear twice",
        };
        Ok(vec![check("bridge", true, repeats, "")])
    }
}
