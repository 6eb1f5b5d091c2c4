//! Asking who the owner is, and which room the team works in. Both are learnt from a message.

use clap::Args;
use guildhall_config::Config;
use guildhall_setup::patches::NewRoom;
use guildhall_setup::{Candidate, Setup, Step, rooms};
use guildhall_text::say;
use jiff::Timestamp;

use super::dialog::Dialog;
use crate::Failure;

/// What `--owner` takes for the next person who writes.
const FIRST: &str = "first";
/// What `--room` takes for the room in which an owner last wrote.
const LAST: &str = "last";

#[derive(Args)]
#[group(skip)]
pub struct RoomArguments {
    /// A room to answer in: its id, or `last` for the room in which an owner last wrote and was not heard
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    room: Option<String>,
    /// The id of that room's server, on a platform that has servers
    #[arg(long, value_name = "ID", requires = "room")]
    server: Option<String>,
}

impl RoomArguments {
    pub fn is_given(&self) -> bool {
        self.room.is_some()
    }
}

pub async fn owner(flag: Option<&str>, setup: &Setup, dialog: &Dialog) -> Result<(), Failure> {
    let (language, progress) = (dialog.language, setup.progress().await?);
    let who = match flag {
        Some(who) if who != FIRST => who.to_owned(),
        _ if progress.is_done(Step::Owner) || (flag.is_none() && !dialog.is_interactive) => return Ok(()),
        _ if progress.bots.is_empty() => return Err(Failure::refused(say!(language, "bot-first"))),
        _ => {
            let since = Timestamp::now();
            dialog.heading(Step::Owner);
            dialog.tell(say!(language, "write-now"));
            for bot in progress.bots.iter().filter(|bot| !bot.bot_name.is_empty()) {
                dialog.tell(format!("  {}  {}", bot.bot_name, bot.chat_url));
            }
            writer(flag.map(|_| since), setup, dialog).await?.person.into()
        }
    };
    let person = setup.make_owner(&who).await?;
    dialog.tell(say!(language, "owner-made", person = person.as_str()));
    Ok(())
}

/// The first who writes after `since`. Without it, the first whom the person at the terminal knows as themselves.
async fn writer(since: Option<Timestamp>, setup: &Setup, dialog: &Dialog) -> Result<Candidate, Failure> {
    let mut others = Vec::new();
    loop {
        let is_new = |it: &Candidate| {
            !others.contains(&(it.person.clone(), it.time)) && since.is_none_or(|since| it.time >= since)
        };
        let candidate = dialog.wait_for(async || Ok(setup.candidates().await?.into_iter().rfind(is_new))).await?;
        let Candidate { person, name, code, .. } = &candidate;
        dialog.tell(match code.as_str() {
            "" => say!(dialog.language, "wrote", name = name, person = person.as_str()),
            code => say!(dialog.language, "wrote-with-code", name = name, person = person.as_str(), code = code),
        });
        if since.is_some() || dialog.confirm(&say!(dialog.language, "ask-is-you"), false).await? {
            return Ok(candidate);
        }
        // They are offered again if they write again, in case the no was a slip.
        others.push((candidate.person, candidate.time));
    }
}

pub async fn room_step(
    flags: &RoomArguments,
    platform: Option<&str>,
    setup: &Setup,
    dialog: &Dialog,
) -> Result<(), Failure> {
    let progress = setup.progress().await?;
    if flags.is_given() {
        let named = progress.bots.iter().find(|bot| Some(bot.channel.as_str()) == platform);
        let bot =
            named.or(progress.bots.first()).ok_or_else(|| Failure::refused(say!(dialog.language, "bot-first")))?;
        return room(flags, &bot.channel, None, setup, dialog).await;
    }
    if !dialog.is_interactive || !progress.steps().any(|step| step == Step::Room) || progress.is_done(Step::Room) {
        return Ok(());
    }
    dialog.heading(Step::Room);
    if dialog.confirm(&say!(dialog.language, "ask-room"), true).await? {
        let room = owners_room(None, &progress.config, setup, dialog).await?;
        add_room(&room, setup, dialog).await?;
    }
    Ok(())
}

/// Has a bot hear the room that the flags name, if they name one. With no `account`, it is the bot that saw the room.
pub async fn room(
    flags: &RoomArguments,
    platform: &str,
    account: Option<&str>,
    setup: &Setup,
    dialog: &Dialog,
) -> Result<(), Failure> {
    let (Some(room), config) = (flags.room.clone(), setup.progress().await?.config) else { return Ok(()) };
    let mut room = if room == LAST {
        owners_room(Some(platform), &config, setup, dialog).await?
    } else {
        let mut seen = rooms::unheard(&setup.clients, &config).await?.into_iter().map(|it| it.room);
        seen.find(|it| it.platform == platform && it.room == room).unwrap_or_else(|| {
            let account =
                config.channels.accounts_on(platform).next().map(|bot| bot.id.to_string()).unwrap_or_default();
            NewRoom { platform: platform.to_owned(), account, server: String::new(), room }
        })
    };
    room.account = account.map_or(room.account, str::to_owned);
    room.server = flags.server.clone().unwrap_or(room.server);
    add_room(&room, setup, dialog).await?;
    Ok(())
}

async fn add_room(room: &NewRoom, setup: &Setup, dialog: &Dialog) -> Result<(), Failure> {
    let added = setup.add_room(room).await?;
    dialog.tell(added.how);
    added.warnings.iter().for_each(|warning| dialog.tell(say!(dialog.language, "warning", text = warning)));
    Ok(())
}

/// Only an owner's message counts, since anybody can add a bot to a room of their own.
async fn owners_room(
    platform: Option<&str>,
    config: &Config,
    setup: &Setup,
    dialog: &Dialog,
) -> Result<NewRoom, Failure> {
    if !config.can_tell_an_owner() {
        return Err(Failure::refused(say!(dialog.language, "owner-first", command = dialog.command)));
    }
    let look = async || {
        let mut all = rooms::unheard(&setup.clients, config).await?.into_iter().filter(|it| it.is_by_owner);
        Ok(all.find(|it| platform.is_none_or(|platform| it.room.platform == platform)).map(|it| it.room))
    };
    if let Some(room) = look().await? {
        return Ok(room);
    }
    dialog.tell(say!(dialog.language, "write-in-room"));
    for bot in setup.progress().await?.bots.iter().filter(|bot| !bot.invite_url.is_empty()) {
        dialog.tell(format!("  {}  {}", bot.bot_name, bot.invite_url));
    }
    dialog.wait_for(look).await
}
