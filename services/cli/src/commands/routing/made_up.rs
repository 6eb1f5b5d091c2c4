//! Messages that were never sent: from flags, or from a file.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use clap::Args;
use guildhall_config::{Config, DEFAULT_ACCOUNT, Descriptor, EventSpec, MessageOrigin};

use crate::Failure;

const MAX_EVENTS_BYTES: u64 = 32 << 20;

#[derive(Args)]
#[command(next_help_heading = "A made-up message (needs no server)")]
pub struct Flags {
    /// Its platform, as under `channels` in the config
    #[arg(long)]
    channel: Option<String>,
    /// The bot account that receives it [default: the platform's first]
    #[arg(long, requires = "channel")]
    account: Option<String>,
    /// The id of its channel or group. Without one it is a private message
    #[arg(long, requires = "channel", allow_hyphen_values = true)]
    room: Option<String>,
    /// The platform's id for its thread or topic
    #[arg(long, requires = "room")]
    thread: Option<String>,
    /// Its server, on a platform that has servers [default: the one that lists the room, else the account's first]
    #[arg(long = "guild", value_name = "GUILD", requires = "room")]
    server: Option<String>,
    /// Its workspace, on a platform that has workspaces
    #[arg(long, requires = "channel")]
    team: Option<String>,
    /// The sender's id
    #[arg(long, requires = "channel", default_value = "SENDER_ID", hide_default_value = true)]
    sender: String,
    /// A role that the sender holds in the server; may be repeated
    #[arg(long, requires = "room")]
    role: Vec<String>,
    /// The sender is a bot
    #[arg(long, requires = "channel")]
    bot: bool,
    /// What it says
    #[arg(long, requires = "channel", allow_hyphen_values = true)]
    text: Option<String>,
    /// One of our bot accounts that it mentions; may be repeated
    #[arg(long, requires = "room", value_name = "ACCOUNT")]
    mention: Vec<String>,
    /// Our bot account that it replies to
    #[arg(long, requires = "room", value_name = "ACCOUNT")]
    reply_to: Option<String>,
}

impl Flags {
    pub fn event(self, config: &Config) -> Result<EventSpec, Failure> {
        let (channel, channels) = (self.channel.unwrap_or_default(), &config.channels);
        let Some(channel) = channels.platform(Descriptor::own_name(&channel)).map(|platform| platform.name.to_owned())
        else {
            return Err(Failure::cannot(format!("{channel:?} is not a platform; write {}", channels.platform_names())));
        };
        if self.room.is_some() && channels.platform(&channel).is_some_and(|platform| !platform.has_rooms()) {
            return Err(Failure::cannot(format!("a bot on {channel} has private chats only; leave out --room")));
        }
        let accounts: Vec<&str> = channels.accounts_on(&channel).map(|account| &*account.id).collect();
        if let Some(unknown) = self.mention.iter().chain(&self.reply_to).find(|name| !accounts.contains(&name.as_str()))
        {
            return Err(Failure::cannot(format!(
                "{unknown:?} is not one of the {channel} accounts, which are {accounts:?}"
            )));
        }
        let origin = MessageOrigin {
            platform: &channel,
            account_id: self.account.as_deref().or(accounts.first().copied()).unwrap_or(DEFAULT_ACCOUNT),
            sender_id: &self.sender,
            room: self.room.as_deref(),
            thread: self.thread.as_deref(),
            server: self.server.as_deref(),
            workspace: self.team.as_deref(),
        };
        Ok(EventSpec {
            roles: self.role,
            sender_is_bot: self.bot,
            text: self.text.unwrap_or_default(),
            mentions: self.mention,
            reply_to: self.reply_to,
            ..origin.event_spec(channels)
        })
    }
}

/// All of a file's events, or the first line that is not one.
pub fn read_events(path: &Path) -> Result<Vec<EventSpec>, Failure> {
    let name = if path == Path::new("-") { "standard input".to_owned() } else { path.display().to_string() };
    let bytes = read(path).map_err(|error| Failure::cannot(format!("can't read {name}: {error}")))?;
    if bytes.len() as u64 > MAX_EVENTS_BYTES {
        return Err(Failure::cannot(format!("{name} is larger than the limit of 32 MiB; split it")));
    }
    let text = String::from_utf8(bytes)
        .map_err(|_| Failure::cannot(format!("{name} is not UTF-8 text; save it with the UTF-8 encoding")))?;
    let event = |(line, number): (&str, usize)| {
        serde_json::from_str(line).map_err(|error| {
            let cause = error.to_string().replace(" at line 1 column ", " at column ");
            Failure::cannot(format!("{name}:{number}: {cause}. Write one JSON object a line, with ids in quotes."))
        })
    };
    let lines = text.trim_start_matches('\u{feff}').lines().zip(1..);
    lines.filter(|(line, _)| !line.trim().is_empty()).map(event).collect()
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> =
        if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    source.take(MAX_EVENTS_BYTES + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
