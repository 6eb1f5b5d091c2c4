//! `guildhall pairing`.

use clap::Subcommand;
use guildhall_domain::PersonId;
use guildhall_proto::router::pairing_service_client::PairingServiceClient;
use guildhall_proto::router::{ApprovePairingRequest, ListPairingsRequest, Pairing, RevokePairingRequest};
use guildhall_rpc::{Channel, Role};
use guildhall_text::one_line;
use serde_json::json;

use crate::json::shapes;
use crate::output::non_empty;
use crate::pages::read_pages;
use crate::{Cli, Exit, Outcome, output};

#[derive(Subcommand)]
pub enum Command {
    /// List the codes that wait
    List {
        /// Only this platform's
        channel: Option<String>,
        /// List the people who were approved instead
        #[arg(long)]
        approved: bool,
    },
    /// Let a code's holder write to the bot that gave it
    Approve {
        /// The code. The platform's name may come before it
        #[arg(required = true, num_args = 1..=2, value_name = "[CHANNEL] CODE")]
        words: Vec<String>,
        /// Also add them to `owners` in the config
        #[arg(long)]
        owner: bool,
    },
    /// Take back a person's approvals
    Revoke {
        /// The person, as PLATFORM:ID
        person: String,
    },
}

pub async fn run(command: Command, cli: &Cli) -> Outcome {
    let mut client = PairingServiceClient::new(cli.clients()?.channel(Role::Router));
    match command {
        Command::List { channel, approved } => return list(client, channel.unwrap_or_default(), approved, cli).await,
        Command::Approve { mut words, owner } => {
            let (code, channel) = (words.pop().unwrap_or_default(), words.pop().unwrap_or_default());
            let code = guildhall_config::Descriptor::plain_person(&code);
            let approved = client.approve_pairing(ApprovePairingRequest { code, owner, channel }).await?.into_inner();
            let pairing = approved.pairing.unwrap_or_default();
            cli.show(&json!({ "approved": pairing_json(&pairing), "owner": owner }), || match owner {
                true => format!(
                    "{} is now an owner. Only the first owner's ids see the workspace's own notes; if this is another \
                     of them, `guildhall doctor` shows how to link it.",
                    person(&pairing)
                ),
                false => format!("{} may now write to bot {} in private.", person(&pairing), pairing.account_id),
            });
        }
        Command::Revoke { person } => {
            let person = guildhall_config::Descriptor::plain_person(&person);
            let request = RevokePairingRequest { person: person.clone() };
            let accounts = client.revoke_pairing(request).await?.into_inner().account_ids;
            cli.show(&json!({ "person": person, "accountIds": accounts }), || {
                format!("{person} is no longer paired with {}.", accounts.join(", "))
            });
        }
    }
    Ok(Exit::Fine)
}

async fn list(client: PairingServiceClient<Channel>, channel: String, approved: bool, cli: &Cli) -> Outcome {
    let request = ListPairingsRequest { channel, approved, ..ListPairingsRequest::default() };
    let pairings = read_pages!(client.list_pairings(request).pairings).await?;
    let row = |pairing: &Pairing| {
        let (time, code) = (output::time(pairing.expire_time.or(pairing.create_time)), non_empty(&pairing.code));
        let name = one_line(pairing.sender.as_ref().map_or("", |sender| &sender.name));
        code.map(str::to_owned).into_iter().chain([person(pairing).into(), name, pairing.account_id.clone(), time])
    };
    cli.show_list("pairings", &pairings, pairing_json, || match (approved, pairings.is_empty()) {
        (true, true) => "Nobody is paired.".to_owned(),
        (false, true) => "No code waits. A stranger gets one by writing to a bot in private.".to_owned(),
        (true, false) => output::table(&["PERSON", "NAME", "BOT", "APPROVED"], pairings.iter().map(row)),
        (false, false) => output::table(&["CODE", "PERSON", "NAME", "BOT", "LAPSES"], pairings.iter().map(row)),
    });
    Ok(Exit::Fine)
}

fn person(pairing: &Pairing) -> PersonId {
    PersonId::new(&pairing.channel, pairing.sender.as_ref().map_or("", |sender| &sender.id))
}

shapes! {
    fn pairing_json(router::Pairing) {
        code or null, person: self => person, name: sender.name, account_id, time: create_time, expire_time or null,
    }
}
