//! The last step: a room. Its id is hard to find, so it is taken from a message that was written there.

use guildhall_config::{BotAccount, Config};
use guildhall_domain::{PersonId, Reason};
use guildhall_proto::Timestamp;
use guildhall_proto::router::{ListMessagesRequest, MessageSummary};
use guildhall_rpc::Clients;
use guildhall_text::{excerpt, say};
use tonic::Status;

use crate::patches::{self, NewRoom};
use crate::{NAME_CHARS, Setup};

const MESSAGES_READ: u32 = 100;

/// A room that the config does not list, and the latest message there. One by an owner counts before any other.
#[derive(Debug, Clone, PartialEq)]
pub struct UnheardRoom {
    pub room: NewRoom,
    pub sender_name: String,
    pub is_by_owner: bool,
    pub time: Option<Timestamp>,
}

/// The rooms where somebody wrote lately and was not heard: first those where an owner did, and the latest first.
pub async fn unheard(clients: &Clients, config: &Config) -> Result<Vec<UnheardRoom>, Status> {
    let list = |reason: Reason| async move {
        let reason = reason.as_str().to_owned();
        let request = ListMessagesRequest { reason, page_size: MESSAGES_READ, ..ListMessagesRequest::default() };
        Ok::<_, Status>(clients.router().list_messages(request).await?.into_inner().messages)
    };
    let (in_servers, in_rooms) = tokio::try_join!(list(Reason::ServerNotListed), list(Reason::RoomNotListed))?;
    let mut all: Vec<_> = in_servers.into_iter().chain(in_rooms).filter_map(|it| unheard_room(config, it)).collect();
    all.sort_by_key(|it| std::cmp::Reverse((it.is_by_owner, guildhall_proto::instant(it.time))));
    let mut seen = std::collections::HashSet::new();
    all.retain(|it| seen.insert((it.room.platform.clone(), it.room.room.clone())));
    Ok(all)
}

fn unheard_room(config: &Config, message: MessageSummary) -> Option<UnheardRoom> {
    let (platform, room) = message.room.split_once(':')?;
    let (bot, sender) = (config.channels.account(platform, &message.account_id)?, message.sender?);
    let room = NewRoom {
        platform: platform.to_owned(),
        account: message.account_id,
        server: message.server_id,
        room: room.to_owned(),
    };
    let is_by_owner = config.is_owner(&PersonId::new(platform, &sender.id));
    let sender_name = excerpt(&sender.name, NAME_CHARS);
    (!is_listed(bot, &room)).then_some(UnheardRoom { room, sender_name, is_by_owner, time: message.create_time })
}

fn is_listed(bot: &BotAccount, room: &NewRoom) -> bool {
    patches::has_entry(bot, room) || bot.rooms.get(&room.server).is_some_and(|server| server.children.is_empty())
}

/// A room that is now in the config.
pub struct AddedRoom {
    /// Who answers there, and when.
    pub how: String,
    pub warnings: Vec<String>,
}

impl Setup {
    pub async fn add_room(&self, room: &NewRoom) -> Result<AddedRoom, Status> {
        let config = self.serving().await?.config;
        let patch = patches::add_room(&config, room, self.language).map_err(Status::invalid_argument)?;
        if config.channels.account(&room.platform, &room.account).is_some_and(|bot| patches::has_entry(bot, room)) {
            return Ok(AddedRoom { how: say!(self.language, "room-listed", room = room.room), warnings: Vec::new() });
        }
        let warnings = self.change(&patch, Vec::new()).await?;
        let lead = patches::lead_of(&config, room).unwrap_or_default();
        let mentions: Vec<_> = patches::teammates(&config, lead).iter().map(|id| format!("@{id}")).collect();
        let how = match patches::shares_a_bot(&config, room) && !mentions.is_empty() {
            true => say!(self.language, "room-added-team", room = room.room, lead = lead, others = mentions.join(", ")),
            false => say!(self.language, "room-added", room = room.room),
        };
        Ok(AddedRoom { how, warnings })
    }
}
