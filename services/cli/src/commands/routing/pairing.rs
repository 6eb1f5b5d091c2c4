//! `guildhall pairing`.

use clap::Subcommand;
use guildhall_proto::router::pairing_service_client::PairingServiceClient;
use guildhall_proto::router::{ApprovePairingRequest, ListPairingsRequest, Pairing, RevokePairingRequest};
use guildhall_rpc::{Channel, Role};
use serde_json::{Value, json};

use super::report::present;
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
        /// The person, such as discord:42
        person: String,
    },
}

pub async fn run(command: Command, cli: &Cli) -> Outcome {
    let mut client = PairingServiceClient::new(cli.clients()?.channel(Role::Router));
    match command {
        Command::List { channel, approved } => return list(client, channel.unwrap_or_default(), approved, cli).await,
        Command::Approve { mut words, owner } => {
            let (code, channel) = (words.pop().unwrap_or_default(), words.pop().unwrap_or_default());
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
            let request = RevokePairingRequest { person: person.clone() };
            let accounts = client.revoke_pairing(request).await?.into_inner().account_ids;
            cli.show(&json!({ "person": person, "accountIds": accounts }), || {
                format!("{person} is no longer paired with {}.", accounts.join(", "))
            });
        }
    }
    Ok(Exit::Fine)
}

async fn list(mut client: PairingServiceClient<Channel>, channel: String, approved: bool, cli: &Cli) -> Outcome {
    let mut request = ListPairingsRequest { channel, approved, ..ListPairingsRequest::default() };
    let mut pairings = Vec::new();
    loop {
        let page = client.list_pairings(request.clone()).await?.into_inner();
        pairings.extend(page.pairings);
        request.page_token = page.next_page_token;
        if request.page_token.is_empty() {
            break;
        }
    }
    let row = |pairing: &Pairing| {
        let (time, code) = (output::time(pairing.expire_time.or(pairing.create_time)), present(&pairing.code));
        let name = name(pairing).split_whitespace().collect::<Vec<_>>().join(" ");
        code.map(str::to_owned).into_iter().chain([person(pairing), name, pairing.account_id.clone(), time])
    };
    cli.show(&json!({ "pairings": pairings.iter().map(pairing_json).collect::<Value>() }), || {
        match (approved, pairings.is_empty()) {
            (true, true) => "Nobody is paired.".to_owned(),
            (false, true) => "No code waits. A stranger gets one by writing to a bot in private.".to_owned(),
            (true, false) => output::table(&["PERSON", "NAME", "BOT", "APPROVED"], pairings.iter().map(row)),
            (false, false) => output::table(&["CODE", "PERSON", "NAME", "BOT", "LAPSES"], pairings.iter().map(row)),
        }
    });
    Ok(Exit::Fine)
}

fn person(pairing: &Pairing) -> String {
    format!("{}:{}", pairing.channel, pairing.sender.as_ref().map_or("", |sender| &sender.id))
}

fn name(pairing: &Pairing) -> &str {
    pairing.sender.as_ref().map_or("", |sender| &sender.name)
}

fn pairing_json(pairing: &Pairing) -> Value {
    json!({
        "code": present(&pairing.code),
        "person": person(pairing),
        "name": name(pairing),
        "accountId": pairing.account_id,
        "time": output::time(pairing.create_time),
        "expireTime": present(&output::time(pairing.expire_time)),
    })
}
