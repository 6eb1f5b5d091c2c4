//! The people whose pairing codes were approved, from the shared database, or else `credentials/*-allowFrom.json`.

use std::collections::HashSet;

use guildhall_config::{BotAccount, Config, DEFAULT_ACCOUNT, Descriptor, DmPolicy};
use guildhall_proto::common::Sender;
use guildhall_proto::router::Pairing;

use super::convert::{Note, as_text, person_id};
use super::source::{Source, json_file};

const SUFFIX: &str = "-allowfrom.json";
const MAX_FILES: usize = 1000;
const MAX_PAIRINGS: usize = 20_000;

/// The people of one bot, in the order in which they were approved, or why they can't be carried over.
type Approved<'a> = Result<(&'a BotAccount, Vec<String>), String>;

pub fn read(source: &Source, config: &Config, not_carried: &mut Vec<Note>) -> Vec<Pairing> {
    let (mut lists, files) = (in_database(source, config, not_carried), in_files(source, config));
    if lists.is_empty() {
        lists = files;
    } else {
        not_carried.extend(files.iter().map(|(path, _)| Note::superseded(path)));
    }
    let (mut pairings, mut seen) = (Vec::new(), HashSet::new());
    for (path, approved) in lists {
        let (bot, entries) = match approved {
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
    pairings
}

fn in_database<'a>(source: &Source, config: &'a Config, not_carried: &mut Vec<Note>) -> Vec<(String, Approved<'a>)> {
    let Some(database) = &source.database else { return Vec::new() };
    let order = "ORDER BY channel_key, account_id, sort_order";
    let query = ("channel_pairing_allow_entries", ["channel_key", "account_id", "entry"], order);
    let rows = database.texts(query, "pairings", not_carried);
    let list = |rows: &[[String; 3]]| {
        let [channel, account, _] = rows.first()?;
        let entries = rows.iter().map(|[.., entry]| entry.clone()).collect();
        let path = format!("the pairings of {channel}:{account} in {}", database.name);
        Some((path, bot(config, channel, Some(account)).map(|bot| (bot, entries))))
    };
    rows.chunk_by(|one, next| one[..2] == next[..2]).filter_map(list).collect()
}

fn in_files<'a>(source: &Source, config: &'a Config) -> Vec<(String, Approved<'a>)> {
    let listing = std::fs::read_dir(source.folder.join("credentials")).into_iter().flatten().flatten();
    let mut names: Vec<String> = listing.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.retain(|name| name.to_lowercase().ends_with(SUFFIX));
    // The file that names no bot is the older one.
    names.sort_by_key(|name| (name.len(), name.clone()));
    let list = |(position, name): (usize, &String)| {
        let path = format!("credentials/{name}");
        let approved =
            if position < MAX_FILES { in_file(source, config, &path) } else { Err("there are too many files".into()) };
        (path, approved)
    };
    names.iter().enumerate().map(list).collect()
}

fn in_file<'a>(source: &Source, config: &'a Config, path: &str) -> Approved<'a> {
    let name = path.to_lowercase();
    let scope = name.trim_start_matches("credentials/").trim_end_matches(SUFFIX);
    let (channel, account) = scope.split_once('-').map_or((scope, None), |(channel, id)| (channel, Some(id)));
    let bot = bot(config, channel, account)?;
    let file = json_file(&source.folder.join(path)).map_err(|_| "it can't be read as JSON")?;
    let entries = file["allowFrom"].as_array().ok_or("it has no list `allowFrom`")?;
    Ok((bot, entries.iter().map(|entry| as_text(entry).unwrap_or_else(|| entry.to_string())).collect()))
}

fn bot<'a>(config: &'a Config, channel: &str, account: Option<&str>) -> Result<&'a BotAccount, String> {
    Descriptor::of(channel).ok_or_else(|| format!("the channel {channel:?} is not supported"))?;
    let bot = match (account, config.channels.accounts_on(channel).collect::<Vec<_>>().as_slice()) {
        (None, [only]) => Some(*only),
        _ => config.channels.account(channel, account.unwrap_or(DEFAULT_ACCOUNT)),
    };
    bot.ok_or_else(|| format!("there is no {channel} account {:?}", account.unwrap_or(DEFAULT_ACCOUNT)))
}
