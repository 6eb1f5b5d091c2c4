//! The people whose pairing codes were approved, from `credentials/*-allowFrom.json`.

use std::collections::HashSet;

use guildhall_config::{BotAccount, Config, DEFAULT_ACCOUNT, Descriptor, DmPolicy};
use guildhall_proto::common::Sender;
use guildhall_proto::router::Pairing;

use super::convert::{Note, as_text, person_id};
use super::source::{Source, json_file};

const SUFFIX: &str = "-allowfrom.json";
const DATABASE: &str = "state/openclaw.sqlite";
const MAX_FILES: usize = 1000;
const MAX_PAIRINGS: usize = 20_000;

/// Each file's people are in the order in which they were approved.
pub fn read(source: &Source, config: &Config, not_carried: &mut Vec<Note>) -> Vec<Pairing> {
    let listing = std::fs::read_dir(source.folder.join("credentials")).into_iter().flatten().flatten();
    let mut names: Vec<String> = listing.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.retain(|name| name.to_lowercase().ends_with(SUFFIX));
    // The file that names no bot is the older one.
    names.sort_by_key(|name| (name.len(), name.clone()));
    let (mut pairings, mut seen) = (Vec::new(), HashSet::new());
    for (position, name) in names.iter().enumerate() {
        let path = format!("credentials/{name}");
        let read =
            if position < MAX_FILES { people(source, config, &path) } else { Err("there are too many files".into()) };
        let (bot, entries) = match read {
            Ok(found) => found,
            Err(why) => {
                not_carried.push(Note::new(&path, format!("{why}, so its people pair once more")));
                continue;
            }
        };
        if bot.common.dm_policy != DmPolicy::Pairing && !entries.is_empty() {
            let key = bot.path_of("dmPolicy");
            not_carried.push(Note::new(&path, format!("these approvals count only while {key} is \"pairing\"")));
        }
        for entry in entries {
            let Some(id) = person_id(bot.platform, &entry) else {
                not_carried.push(Note::new(&path, format!("{entry:?} is not a person's id")));
                continue;
            };
            if pairings.len() == MAX_PAIRINGS {
                not_carried.push(Note::new(&path, format!("only {MAX_PAIRINGS} approvals are carried over in all")));
                break;
            }
            if seen.insert((bot.bot_id(), id.clone())) {
                pairings.push(Pairing {
                    channel: bot.platform.name.to_owned(),
                    account_id: bot.id.to_string(),
                    sender: Some(Sender { id, ..Sender::default() }),
                    create_time: Some(guildhall_proto::now()),
                    ..Pairing::default()
                });
            }
        }
    }
    if source.folder.join(DATABASE).exists() {
        not_carried.push(Note::new(DATABASE, "approvals in a database are not read, so those people pair once more"));
    }
    pairings
}

fn people<'a>(source: &Source, config: &'a Config, path: &str) -> Result<(&'a BotAccount, Vec<String>), String> {
    let name = path.to_lowercase();
    let scope = name.trim_start_matches("credentials/").trim_end_matches(SUFFIX);
    let (channel, account) = scope.split_once('-').map_or((scope, None), |(channel, id)| (channel, Some(id)));
    Descriptor::of(channel).ok_or_else(|| format!("the channel {channel:?} is not supported"))?;
    let bot = match (account, config.channels.accounts_on(channel).collect::<Vec<_>>().as_slice()) {
        (None, [only]) => Some(*only),
        _ => config.channels.account(channel, account.unwrap_or(DEFAULT_ACCOUNT)),
    };
    let bot = bot.ok_or_else(|| format!("there is no {channel} account {:?}", account.unwrap_or(DEFAULT_ACCOUNT)))?;
    let file = json_file(&source.folder.join(path)).map_err(|_| "it can't be read as JSON")?;
    let entries = file["allowFrom"].as_array().ok_or("it has no list `allowFrom`")?;
    Ok((bot, entries.iter().map(|entry| as_text(entry).unwrap_or_else(|| entry.to_string())).collect()))
}
