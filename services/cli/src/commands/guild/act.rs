//! The `guild` commands that change something.

use clap::Subcommand;
use guildhall_proto::workflow::guild_action::Kind as Action;
use guildhall_proto::workflow::{
    ActRequest, AdjustPoints, AdoptText, DecidePublication, DeclineReview, GiveVerdict, GuildAction, MemberRole,
    MemberStatus, ReassignReview, RegisterWriterBot, ReviewVerdict, SaveMember, UnpublishText,
};
use serde_json::json;

use super::Client;
use crate::{Cli, Failure};

#[derive(Subcommand)]
pub enum Command {
    /// Give your verdict on a submission
    Review {
        /// The submission, such as SUB-001@1a2b3c4d; the hash may be left out until the text has changed
        reference: String,
        /// Your verdict
        #[arg(value_parser = ["approve", "changes", "reject"])]
        verdict: String,
        /// Your review
        feedback: Option<String>,
        /// For a story: how true it is to its persona, from 0 to 100
        #[arg(long)]
        consistency: Option<u32>,
    },
    /// Give back a review that you were asked for
    Decline {
        /// The submission's id, such as SUB-001
        id: String,
        /// Why
        reason: Option<String>,
    },
    /// Pass a review that is still owed to someone else
    Reassign {
        /// The submission's id, such as SUB-001
        id: String,
        /// The reviewer who owes it, or `-` for a place that nobody has
        #[arg(value_name = "FROM")]
        from: String,
        /// Who gets it; without one, they are chosen as usual
        #[arg(value_name = "TO")]
        to: Option<String>,
    },
    /// Take a published text, with all its versions, out of the repository
    Unpublish {
        /// The submission's id, such as SUB-001
        id: String,
        /// What its author is told
        reason: Option<String>,
    },
    /// Make an article that is in the repository already a member's, so that they can update it
    Adopt {
        /// The member who wrote it
        #[arg(value_name = "MEMBER")]
        author: String,
        /// Its Markdown file, from the repository's root
        path: String,
    },
    /// Give the final approval, or countersign the agent's
    Approve {
        /// The submission and the hash of its text, such as SUB-001@1a2b3c4d
        reference: String,
    },
    /// Close a submission without publishing it
    Reject {
        /// The submission and the hash of its text, such as SUB-001@1a2b3c4d
        reference: String,
        /// What its author is told
        reason: Option<String>,
    },
    /// Try a failed publication again now, or ask again the reviewers who missed their deadline
    Retry {
        /// The submission's id, such as SUB-001
        id: String,
    },
    /// Take back your submission
    Withdraw {
        /// The submission's id, such as SUB-001
        id: String,
    },
    /// Add or change a member
    Member {
        /// The member's id
        id: String,
        /// The name that people see
        #[arg(long)]
        name: Option<String>,
        /// Add an account, as PLATFORM:ID, or as api:NAME for a member's token
        #[arg(long = "account", value_name = "ACCOUNT")]
        accounts: Vec<String>,
        /// Remove an account or a writer bot
        #[arg(long, value_name = "ACCOUNT")]
        remove: Vec<String>,
        /// Their role
        #[arg(long, value_parser = ["creator", "admin", "spectator"])]
        role: Option<String>,
        /// Whether they take part
        #[arg(long, value_parser = ["active", "inactive", "suspended"])]
        status: Option<String>,
        /// The subjects that they know, separated by commas
        #[arg(long, value_delimiter = ',')]
        domains: Vec<String>,
        /// The member who brought them in
        #[arg(long, value_name = "MEMBER")]
        referrer: Option<String>,
    },
    /// Register or remove your writer bot
    Bot {
        /// What to do
        #[arg(value_parser = ["add", "remove"])]
        verb: String,
        /// The bot's account, as PLATFORM:ID
        account: String,
    },
    /// Register a pen name for your stories
    Persona {
        /// The pen name
        name: String,
    },
    /// Give or take points
    #[command(allow_negative_numbers = true)]
    Adjust {
        /// The member's id
        #[arg(value_name = "MEMBER")]
        id: String,
        /// How many to give; a negative number takes
        points: i64,
        /// Why, for the ledger
        reason: String,
    },
    /// Spend points on an item of guild.rewards.shop
    Redeem {
        /// The item's name
        item: String,
    },
    /// Show what each open submission waits for, and send that to the approving agent
    Report,
}

pub async fn run(command: Command, as_member: String, mut guild: Client, cli: &Cli) -> Result<(), Failure> {
    let action = Some(GuildAction { kind: Some(action(command)) });
    let done = guild.act(ActRequest { as_member, action, ..ActRequest::default() }).await?.into_inner();
    cli.show(&json!({"text": done.text}), || done.text.clone());
    Ok(())
}

fn action(command: Command) -> Action {
    let named = |prefix: &str, name: Option<String>| format!("{prefix}_{}", name.unwrap_or_default().to_uppercase());
    match command {
        Command::Review { reference, verdict, feedback, consistency } => Action::Review(GiveVerdict {
            reference,
            verdict: ReviewVerdict::from_str_name(&named("REVIEW_VERDICT", Some(verdict))).unwrap_or_default().into(),
            feedback: feedback.unwrap_or_default(),
            consistency,
        }),
        Command::Approve { reference } => {
            Action::Decide(DecidePublication { reference, approve: true, reason: String::new() })
        }
        Command::Reject { reference, reason } => {
            Action::Decide(DecidePublication { reference, approve: false, reason: reason.unwrap_or_default() })
        }
        Command::Decline { id, reason } => Action::Decline(DeclineReview { id, reason: reason.unwrap_or_default() }),
        Command::Reassign { id, from, to } => {
            let from_member = if from == "-" { String::new() } else { from };
            Action::Reassign(ReassignReview { id, from_member, to_member: to.unwrap_or_default() })
        }
        Command::Unpublish { id, reason } => {
            Action::Unpublish(UnpublishText { id, reason: reason.unwrap_or_default() })
        }
        Command::Adopt { author, path } => Action::Adopt(AdoptText { author, path }),
        Command::Retry { id } => Action::Retry(id),
        Command::Withdraw { id } => Action::Withdraw(id),
        Command::Member { id, name, accounts, remove, role, status, domains, referrer } => {
            Action::SaveMember(SaveMember {
                id,
                name: name.unwrap_or_default(),
                role: MemberRole::from_str_name(&named("MEMBER_ROLE", role)).unwrap_or_default().into(),
                status: MemberStatus::from_str_name(&named("MEMBER_STATUS", status)).unwrap_or_default().into(),
                add_accounts: accounts,
                remove_accounts: remove,
                domains,
                referred_by: referrer.unwrap_or_default(),
            })
        }
        Command::Bot { verb, account } => Action::Bot(RegisterWriterBot { account, remove: verb == "remove" }),
        Command::Persona { name } => Action::Persona(name),
        Command::Adjust { id, points, reason } => Action::Adjust(AdjustPoints { member_id: id, points, reason }),
        Command::Redeem { item } => Action::Redeem(item),
        Command::Report => Action::Report(true),
    }
}
