//! `guildhall storage`.

use clap::Subcommand;
use guildhall_proto::memory::{GetStorageRequest, GetStorageResponse, PruneStorageRequest, StoragePlace};

use crate::cli::patient;
use crate::json::shapes;
use crate::{Cli, Exit, Outcome, output, progress};

const SHARES_SHOWN: usize = 6;

#[derive(Subcommand)]
pub enum Command {
    /// Show what holds the space, and how fast it grows. Exits 1 if room is short
    Status,
    /// Move all that is finished out of Redis now, and delete what is past its retention
    Prune,
}

pub async fn run(command: Command, cli: &Cli) -> Outcome {
    let mut client = cli.clients()?.storage();
    match command {
        Command::Status => {
            let status =
                progress::during("Measuring what is stored", client.get_storage(patient(GetStorageRequest {})))
                    .await?
                    .into_inner();
            cli.show_message(&status, status_json, || text(&status));
            Ok(Exit::fine_if(status.problems.is_empty()))
        }
        Command::Prune => {
            let freed =
                progress::during("Moving and deleting records", client.prune_storage(patient(PruneStorageRequest {})))
                    .await?
                    .into_inner();
            cli.show_message(&freed, freed_json, || {
                let [redis, objects, attachments] = [freed.redis_bytes, freed.object_bytes, freed.attachment_bytes].map(size);
                format!("Redis holds {redis} less. Deleted, as past their retention: {objects} of objects, and {attachments} of attachments.")
            });
            Ok(Exit::Fine)
        }
    }
}

shapes! {
    fn status_json(memory::GetStorageResponse) {
        places { name, location, used_bytes, free_bytes, bytes_per_day, shares { kind, count, bytes } },
        problems,
    }
    fn freed_json(memory::PruneStorageResponse) { redis_bytes, object_bytes, attachment_bytes }
}

fn text(status: &GetStorageResponse) -> String {
    let places = status.places.iter().map(|place| {
        let room = place.free_bytes.map_or("no limit".to_owned(), size);
        [place.name.clone(), size(place.used_bytes), room, growth(place), place.location.clone()]
    });
    let shares = status.places.iter().flat_map(|place| {
        let largest = place.shares.iter().take(SHARES_SHOWN);
        largest.map(|share| [place.name.clone(), share.kind.clone(), share.count.to_string(), size(share.bytes)])
    });
    let tables = [
        output::table(&["PLACE", "HOLDS", "ROOM LEFT", "GROWTH", "WHERE"], places),
        output::table(&["PLACE", "LARGEST", "COUNT", "SIZE"], shares),
    ];
    [&tables[..], &status.problems].concat().join("\n\n")
}

fn growth(place: &StoragePlace) -> String {
    match (place.bytes_per_day.map(u64::try_from), place.free_bytes) {
        (None, _) => "known after an hour".to_owned(),
        (Some(Err(_) | Ok(0)), _) => "none".to_owned(),
        (Some(Ok(daily)), Some(free)) => format!("{} a day; full in {} days", size(daily), free / daily),
        (Some(Ok(daily)), None) => format!("{} a day", size(daily)),
    }
}

fn size(bytes: u64) -> String {
    let (unit, shift) =
        [("GiB", 30), ("MiB", 20)].into_iter().find(|(_, shift)| bytes >> shift > 0).unwrap_or(("KiB", 10));
    format!("{:.1} {unit}", bytes as f64 / f64::from(1 << shift))
}
