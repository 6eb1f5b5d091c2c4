//! `guildhall cron`.

use clap::{ArgGroup, Args, Subcommand, ValueEnum};
use guildhall_proto::workflow::schedule_service_client::ScheduleServiceClient;
use guildhall_proto::workflow::*;
use guildhall_rpc::Role;
use guildhall_workflow::{Timing, parse_time};
use serde_json::json;

use super::PAGE_SIZE;
use crate::json::shapes;
use crate::output::{brief, non_empty, word};
use crate::pages::read_pages;
use crate::{Cli, Exit, Failure, Outcome, output};

#[derive(Subcommand)]
pub enum Command {
    /// Add a job
    Add(Box<Add>),
    /// List the schedules, with each one's next run
    List,
    /// Show a schedule's latest runs
    Runs {
        /// The schedule's name, as `cron list` shows it
        id: String,
        /// How many to list
        #[arg(long, default_value_t = 20)]
        limit: usize,
    },
    /// Remove a job
    Remove {
        /// The schedule's name, as `cron list` shows it
        id: String,
    },
    /// Run a job now, beside its schedule
    Run {
        /// The schedule's name, as `cron list` shows it
        id: String,
    },
    /// Stop a schedule until it is resumed
    Pause {
        /// The schedule's name, as `cron list` shows it
        id: String,
    },
    /// Start a paused schedule again
    Resume {
        /// The schedule's name, as `cron list` shows it
        id: String,
    },
    /// Print a cron expression's next times, in UTC. Needs no server
    Next(Next),
}

#[derive(Args)]
#[command(group(ArgGroup::new("when").required(true).args(["cron", "every", "at"])))]
pub struct Add {
    /// The job's name
    id: String,
    /// A cron expression, such as "0 9 * * 1-5"
    #[arg(long)]
    cron: Option<String>,
    /// An interval, such as 30m
    #[arg(long)]
    every: Option<String>,
    /// One time, such as 2027-03-01T09:00
    #[arg(long)]
    at: Option<String>,
    /// An IANA time zone [default: the team's]
    #[arg(long)]
    tz: Option<String>,
    /// What the agent is told
    #[arg(long)]
    message: String,
    /// The agent that does it [default: the default agent]
    #[arg(long)]
    agent: Option<String>,
    /// Whether each run has a session of its own
    #[arg(long, value_enum, default_value_t = Session::Isolated)]
    session: Session,
    /// Where the reply goes: owner, none, a name in cron.targets, or a place, written PLATFORM:channel:ID or PLATFORM:user:ID
    #[arg(long, default_value = "owner")]
    deliver: String,
    /// Whose files it sees [default: those of whoever gets the reply]
    #[arg(long)]
    audience: Option<String>,
    /// A provider/model to use in place of the agent's own
    #[arg(long)]
    model: Option<String>,
    /// Skip runs that fall due while Guildhall is down. By default one late run stands in for them
    #[arg(long)]
    skip_missed: bool,
    /// Replace a job of this name
    #[arg(long)]
    replace: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Session {
    Main,
    Isolated,
}

#[derive(Args)]
pub struct Next {
    /// Five fields, or six with seconds first
    expression: String,
    /// An IANA time zone
    #[arg(long, default_value = "UTC")]
    tz: String,
    /// Print the times after this time; with no offset, it is the zone's [default: now]
    #[arg(long)]
    from: Option<String>,
    /// How many to print
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(..=100_000))]
    count: u32,
}

pub async fn run(command: Command, cli: &Cli) -> Outcome {
    let client = || Ok::<_, Failure>(ScheduleServiceClient::new(cli.clients()?.channel(Role::Workflow)));
    let paused = async |id, paused| {
        let schedule = client()?.pause_schedule(PauseScheduleRequest { id, paused }).await?.into_inner().schedule;
        show_one(cli, &schedule.unwrap_or_default());
        Ok::<_, Failure>(())
    };
    match command {
        Command::Next(next) => print_next(cli, next)?,
        Command::Add(add) => {
            let request = PutScheduleRequest { replace: add.replace, job: Some(job(*add)) };
            show_one(cli, &client()?.put_schedule(request).await?.into_inner().schedule.unwrap_or_default());
        }
        Command::List => {
            let client = client()?;
            let request = ListSchedulesRequest { page_size: PAGE_SIZE, ..Default::default() };
            let schedules = read_pages!(client.list_schedules(request).schedules).await?;
            cli.show_list("schedules", &schedules, schedule_json, || table(&schedules));
        }
        Command::Runs { id, limit } => {
            let client = client()?;
            let request = ListScheduleRunsRequest { id, page_size: PAGE_SIZE, ..Default::default() };
            let runs = read_pages!(client.list_schedule_runs(request).runs, limit).await?;
            cli.show_list("runs", &runs, run_json, || runs_table(&runs));
        }
        Command::Remove { id } => {
            client()?.remove_schedule(RemoveScheduleRequest { id: id.clone() }).await?;
            cli.show(&json!({"removed": id}), || format!("Removed {id}."));
        }
        Command::Run { id } => {
            let run = client()?.fire_schedule(FireScheduleRequest { id }).await?.into_inner().run.unwrap_or_default();
            cli.show_message(&run, run_json, || runs_table(std::slice::from_ref(&run)));
            return Ok(Exit::fine_if(run.state() == ScheduleRunState::Running));
        }
        Command::Pause { id } => paused(id, true).await?,
        Command::Resume { id } => paused(id, false).await?,
    }
    Ok(Exit::Fine)
}

fn print_next(cli: &Cli, Next { expression, tz, from, count }: Next) -> Result<(), Failure> {
    let from = from.map_or(Ok(jiff::Timestamp::now()), |from| parse_time(&from, &tz)).map_err(Failure::cannot)?;
    let timing = Timing::parse(&When { cron: expression, tz, ..When::default() }).map_err(Failure::cannot)?;
    let instants = std::iter::successors(timing.next_after(from), |last| timing.next_after(*last)).take(count as usize);
    if cli.json {
        output::json(&json!({"instants": instants.collect::<Vec<_>>()}));
    } else {
        instants.for_each(output::line);
    }
    Ok(())
}

fn job(add: Add) -> Job {
    let [cron, every, at, tz] = [add.cron, add.every, add.at, add.tz].map(Option::unwrap_or_default);
    Job {
        id: add.id,
        agent_id: add.agent.unwrap_or_default(),
        when: Some(When { cron, every, at, tz, skip_missed: add.skip_missed }),
        message: add.message,
        main_session: add.session == Session::Main,
        model: add.model.unwrap_or_default(),
        deliver: add.deliver,
        audience: add.audience.unwrap_or_default(),
        ..Job::default()
    }
}

/// Where a job's reply goes, in words.
fn target(job: &Job) -> String {
    let Some(address) = &job.address else { return job.deliver.clone() };
    address.room().map(String::from).or_else(|| address.person().map(String::from)).unwrap_or_default()
}

shapes! {
    fn schedule_json(workflow::Schedule) {
        id: job.id, agent: job.agent_id or null, workflow: job.workflow or null,
        cron: job.when.cron or null, every: job.when.every or null, at: job.when.at or null, tz: job.when.tz,
        session: job => |job: &Job| if job.main_session { "main" } else { "isolated" },
        message: job.message,
        deliver: job => |job: &Job| non_empty(&target(job)).map(str::to_owned),
        audience: job.audience or null, declared: job.declared, next: next_time or null, paused or null, failures,
    }
    fn run_json(workflow::ScheduleRun) {
        id, due: due_time or null, started: start_time or null, ended: end_time or null,
        state or "none", detail, missed, usd: micro_usd in dollars,
    }
}

fn show_one(cli: &Cli, schedule: &Schedule) {
    cli.show_message(schedule, schedule_json, || table(std::slice::from_ref(schedule)));
}

fn table(schedules: &[Schedule]) -> String {
    if schedules.is_empty() {
        return "No schedules. `guildhall cron add --help` shows how to add one.".to_owned();
    }
    let row = |schedule: &Schedule| {
        let job = schedule.job.clone().unwrap_or_default();
        let When { cron, every, at, tz, .. } = job.when.clone().unwrap_or_default();
        let when = if every.is_empty() { format!("{cron}{at} {tz}") } else { format!("every {every}") };
        let next = match (schedule.next_time, schedule.paused.as_str()) {
            (Some(_), _) => output::time(schedule.next_time),
            (None, "") => "no more".to_owned(),
            (None, why) => format!("paused: {why}"),
        };
        [job.id.clone(), job.agent_id.clone(), when, target(&job), next]
    };
    output::table(&["ID", "AGENT", "WHEN", "TO", "NEXT"], schedules.iter().map(row))
}

fn runs_table(runs: &[ScheduleRun]) -> String {
    if runs.is_empty() {
        return "It has not run yet.".to_owned();
    }
    let row = |run: &ScheduleRun| {
        [output::time(run.due_time), word(run.state().as_str_name()), run.missed.to_string(), brief(&run.detail)]
    };
    output::table(&["DUE", "STATE", "MISSED BEFORE", "DETAIL"], runs.iter().map(row))
}
