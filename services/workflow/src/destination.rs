//! Where scheduled work is delivered, and so whose files it may see.

use guildhall_config::{Config, DeliveryPlace, DeliveryTarget, Descriptor, nearest};
use guildhall_domain::{AccountId, AgentId, Audience, InvalidRecipient, Recipient, RoomId, RoomPath};
use guildhall_proto::common::{Address, Notice, Outbound};
use guildhall_store::Commit;

pub const OWNER: &str = "owner";
pub const NOBODY: &str = "none";

#[derive(Debug, Clone, PartialEq)]
pub enum Destination {
    Nobody,
    Owners,
    Address(Box<Address>),
}

/// Why nothing can be delivered to a target.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}; {fix}")]
pub struct BadTarget {
    pub message: String,
    pub fix: String,
}

impl Destination {
    pub fn of(config: &Config, agent_id: &AgentId, target: &DeliveryTarget) -> Result<Self, BadTarget> {
        match target {
            DeliveryTarget::Named(name) => Self::named(config, agent_id, name),
            DeliveryTarget::Place(place) => Self::place(config, agent_id, place),
        }
    }

    /// `owner`, `none`, a name in `cron.targets`, or an address such as `<platform>:channel:<id>`.
    pub fn named(config: &Config, agent_id: &AgentId, name: &str) -> Result<Self, BadTarget> {
        match (name, config.cron.targets.get(name), name.split_once(':')) {
            (OWNER, ..) => Ok(Self::Owners),
            (NOBODY, ..) => Ok(Self::Nobody),
            (_, Some(place), _) => Self::place(config, agent_id, place),
            (_, None, Some((channel, to))) => {
                let place = DeliveryPlace { channel: channel.into(), account_id: None, to: to.into(), thread_id: None };
                Self::place(config, agent_id, &place)
            }
            (_, None, None) => {
                let known = config.cron.targets.keys().map(String::as_str).chain([OWNER, NOBODY]);
                let fix = match nearest(name, known) {
                    Some(known) => format!("did you mean {known:?}?"),
                    None => {
                        "add it to cron.targets, or write owner, none or an address such as PLATFORM:channel:ID".into()
                    }
                };
                Err(BadTarget { message: format!("there is no delivery target {name:?}"), fix })
            }
        }
    }

    fn place(config: &Config, agent_id: &AgentId, place: &DeliveryPlace) -> Result<Self, BadTarget> {
        let platform = config.channels.platform(&place.channel).ok_or_else(|| BadTarget {
            message: format!("there is no channel {:?}", place.channel),
            fix: format!("write {}", config.channels.platform_names()),
        })?;
        let account_id = account(config, agent_id, platform, place)?.into();
        let recipient = platform
            .recipient(&place.to)
            .map_err(|error| BadTarget { message: error.to_string(), fix: InvalidRecipient::FIX.to_owned() })?;
        let mut address = Address { channel: place.channel.clone(), account_id, ..Address::default() };
        let (field, id, thread) = match recipient {
            Recipient::Person(id) => (&mut address.user_id, id, None),
            Recipient::Room(RoomPath { room, thread }) if (platform.is_private_chat)(room) => {
                (&mut address.user_id, room, thread)
            }
            Recipient::Room(RoomPath { room, thread }) => (&mut address.conversation_id, room, thread),
        };
        *field = id.to_owned();
        address.thread_id = place.thread_id.as_deref().or(thread).unwrap_or_default().to_owned();
        Ok(Self::Address(Box::new(address)))
    }

    /// The audience of work that declares none: whoever will read it.
    pub fn audience(&self, config: &Config) -> Audience {
        let Self::Address(address) = self else { return Audience::Owner };
        match address.person() {
            Some(person) => config.audience_of(&person),
            None => Audience::Room(RoomId::new(&address.channel, &address.conversation_id)),
        }
    }

    /// Queues a post, and says whether there was anyone to post to.
    ///
    /// `audience` is that of the work which wrote the post. What comes from one owner's files goes to no other owner.
    pub fn post(&self, commit: &mut Commit, audience: &Audience, post: Outbound) -> bool {
        match self {
            Self::Nobody => return false,
            Self::Owners => {
                let Outbound { id, text, files, is_unexposed, provenance, .. } = post;
                commit.notify_owners_of(audience, &Notice { files, is_unexposed, provenance, ..notice(&id, &text) });
            }
            Self::Address(address) => {
                let address = Some(Address::clone(address));
                commit.queue_outbound(&Outbound { address, unprompted_for: audience.to_string(), ..post });
            }
        }
        true
    }
}

pub fn notify_owners(commit: &mut Commit, id: &str, text: &str) {
    commit.notify_owners(&notice(id, text));
}

fn notice(id: &str, text: &str) -> Notice {
    Notice { id: id.to_owned(), text: text.to_owned(), is_context: true, ..Notice::default() }
}

/// The bot that posts there: the one that the target names, or else the agent's.
fn account(
    config: &Config,
    agent_id: &AgentId,
    platform: &Descriptor,
    place: &DeliveryPlace,
) -> Result<AccountId, BadTarget> {
    let (channel, accounts) = (platform.name, config.channels.accounts_on(platform.name));
    let chosen = match &place.account_id {
        Some(id) => accounts.clone().find(|account| account.id == id),
        None => config.posting_account(agent_id, channel),
    };
    chosen.map(|account| account.id.clone()).ok_or_else(|| BadTarget {
        message: format!("no {channel} account can post to {}", place.to),
        fix: match accounts.map(|account| account.id.as_str()).collect::<Vec<_>>().as_slice() {
            [] => format!("add one under channels.{channel}"),
            ids => format!("set the target's accountId to one of: {}", ids.join(", ")),
        },
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::config;

    #[test]
    fn work_sees_the_files_of_whoever_will_read_it() {
        let config = config(
            "{owners: ['telegram:7', 'telegram:8'], channels: {telegram: {}, slack: {}},
              cron: {targets: {ops: {channel: 'slack', to: 'channel:C1'}}}}",
        );
        let audience = |name| Destination::named(&config, &"ada".into(), name).unwrap().audience(&config).to_string();
        assert_eq!(audience("ops"), "room:slack:C1");
        assert_eq!(audience("telegram:-100:topic:5"), "room:telegram:-100");
        assert_eq!(audience("telegram:8"), "person:telegram:8");
        assert_eq!(audience("telegram:user:7"), "owner");
    }

    #[test]
    fn a_target_that_leads_nowhere_says_why() {
        let config = config("{channels: {slack: {}}, cron: {targets: {news: {channel: 'slack', to: '#news'}}}}");
        let refusal = |name| Destination::named(&config, &"ada".into(), name).unwrap_err().to_string();
        assert!(refusal("newz").contains("did you mean \"news\""));
        assert!(refusal("news").contains("not a name"));
        assert!(refusal("discord:channel:1").contains("add one under channels.discord"));
    }
}
