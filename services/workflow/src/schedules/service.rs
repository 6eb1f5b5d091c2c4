//! The gRPC service for schedules.

use guildhall_proto::common::DeliveryStatus;
use guildhall_proto::workflow::schedule_service_server::ScheduleService;
use guildhall_proto::workflow::*;
use guildhall_proto::{instant, stamp};
use guildhall_rpc::paging::PageLimits;
use guildhall_rpc::{require_operator, store_status};
use guildhall_store::clock::later;
use guildhall_store::workflow::schedules::{self, StoredSchedule};
use guildhall_store::workflow::{ScheduleId, schedule_runs};
use guildhall_store::{Commit, retry_on_conflict};
use jiff::{SignedDuration, Timestamp};
use tonic::{Request, Response, Status};

use super::timing::Timing;
use super::{declared, firing, job, runs};
use crate::engine::{Engine, Error, Result};
use crate::names::{NAME_RULE, is_name};

const MAX_SCHEDULES: usize = 100_000;
const MAX_JOBS_OF_AN_AGENT: usize = 100;
const SHORTEST_INTERVAL_OF_AN_AGENT: SignedDuration = SignedDuration::from_mins(1);

const STILL_WANTED: SignedDuration = SignedDuration::from_mins(30);

pub struct Schedules(pub Engine);

#[tonic::async_trait]
impl ScheduleService for Schedules {
    async fn put_schedule(
        &self,
        request: Request<PutScheduleRequest>,
    ) -> Result<Response<PutScheduleResponse>, Status> {
        // A check runs with no approval, so only a person may write one.
        if request.get_ref().job.as_ref().is_none_or(|job| job.maker.is_none() || job.check.is_some()) {
            require_operator(&request)?;
        }
        let PutScheduleRequest { job, replace } = request.into_inner();
        self.0.feed.refresh().await.map_err(store_status)?;
        let job = self.validated(job.unwrap_or_default())?;
        let schedule = retry_on_conflict(|| self.put(&job, replace)).await?;
        Ok(Response::new(PutScheduleResponse { schedule: Some(schedule) }))
    }

    async fn get_schedule(
        &self,
        request: Request<GetScheduleRequest>,
    ) -> Result<Response<GetScheduleResponse>, Status> {
        let (_, schedule) = self.existing(&request.into_inner().id.into()).await?;
        Ok(Response::new(GetScheduleResponse { schedule: Some(schedule) }))
    }

    async fn list_schedules(
        &self,
        request: Request<ListSchedulesRequest>,
    ) -> Result<Response<ListSchedulesResponse>, Status> {
        let (request, store) = (request.into_inner(), &self.0.store);
        let size = PageLimits::USUAL.size(request.page_size);
        let after = (!request.page_token.is_empty()).then(|| ScheduleId::from(request.page_token));
        let page = schedules::page(store, &request.prefix, after.as_ref(), size).await.map_err(store_status)?;
        let next_page_token = page.get(size - 1).map(|last| last.id.to_string()).unwrap_or_default();
        let schedules = page.into_iter().filter_map(|stored| stored.schedule).collect();
        Ok(Response::new(ListSchedulesResponse { schedules, next_page_token }))
    }

    async fn remove_schedule(
        &self,
        request: Request<RemoveScheduleRequest>,
    ) -> Result<Response<RemoveScheduleResponse>, Status> {
        let id = request.into_inner().id.into();
        retry_on_conflict(|| self.remove(&id)).await?;
        Ok(Response::new(RemoveScheduleResponse {}))
    }

    async fn pause_schedule(
        &self,
        request: Request<PauseScheduleRequest>,
    ) -> Result<Response<PauseScheduleResponse>, Status> {
        let PauseScheduleRequest { id, paused } = request.into_inner();
        let id = id.into();
        let schedule = retry_on_conflict(|| self.pause(&id, paused)).await?;
        Ok(Response::new(PauseScheduleResponse { schedule: Some(schedule) }))
    }

    async fn fire_schedule(
        &self,
        request: Request<FireScheduleRequest>,
    ) -> Result<Response<FireScheduleResponse>, Status> {
        let id = request.into_inner().id.into();
        let run = retry_on_conflict(|| self.fire(&id)).await?;
        Ok(Response::new(FireScheduleResponse { run: Some(run) }))
    }

    async fn list_schedule_runs(
        &self,
        request: Request<ListScheduleRunsRequest>,
    ) -> Result<Response<ListScheduleRunsResponse>, Status> {
        let (request, store) = (request.into_inner(), &self.0.store);
        let (id, size) = (ScheduleId::from(request.id), PageLimits::USUAL.size(request.page_size));
        let (mut runs, next_page_token) =
            schedule_runs::page(store, &id, size, &request.page_token).await.map_err(store_status)?;
        if runs.is_empty() {
            self.existing(&id).await?;
        }
        for run in runs.iter_mut().filter(|run| !run.delivery_id.is_empty()) {
            let delivery =
                store.delivery(&run.delivery_id.as_str().into()).await.map_err(store_status)?.unwrap_or_default();
            if delivery.status() == DeliveryStatus::Dead {
                run.set_state(ScheduleRunState::Failed);
                run.detail = format!("not delivered: {}. The reply was: {}", delivery.detail, run.detail);
            }
        }
        Ok(Response::new(ListScheduleRunsResponse { runs, next_page_token }))
    }

    async fn set_clock(&self, request: Request<SetClockRequest>) -> Result<Response<SetClockResponse>, Status> {
        require_operator(&request)?;
        self.0.clock.set(instant(request.get_ref().time)).await.map_err(store_status)?;
        Ok(Response::new(SetClockResponse {}))
    }
}

impl Schedules {
    async fn existing(&self, id: &ScheduleId) -> Result<(StoredSchedule, Schedule)> {
        let stored = StoredSchedule::read(&self.0.store, id).await?;
        let missing = || Error::not_found(format!("there is no schedule {:?}; `cron list` shows them", id.as_str()));
        let schedule = stored.schedule.clone().ok_or_else(missing)?;
        Ok((stored, schedule))
    }

    async fn remove(&self, id: &ScheduleId) -> Result<()> {
        let ((stored, schedule), mut commit) = (self.existing(id).await?, Commit::new());
        refuse_declared(&schedule)?;
        stored.remove(&mut commit);
        Ok(commit.run(&self.0.store).await?)
    }

    async fn fire(&self, id: &ScheduleId) -> Result<ScheduleRun> {
        let (stored, mut schedule) = self.existing(id).await?;
        let (mut commit, now) = (Commit::new(), self.0.clock.now());
        let mut run = runs::new_run(&schedule.job.clone().unwrap_or_default(), now, now);
        firing::start(&self.0, &mut commit, &mut schedule, &mut run).await?;
        stored.replace(&mut commit, &schedule);
        commit.run(&self.0.store).await?;
        Ok(run)
    }

    /// The job with its defaults filled in, if it is valid. An agent's own jobs are named `<agent>/<name>`.
    fn validated(&self, job: Job) -> Result<Job> {
        let (snapshot, now) = (self.0.snapshot(), self.0.clock.now());
        let config = snapshot.config();
        let mut job = Job { declared: false, disabled: false, heartbeat: None, workflow: String::new(), ..job };
        if job.agent_id.is_empty() {
            let none = || Error::invalid("no agent is marked default; name the one that does the job");
            job.agent_id = config.default_agent().ok_or_else(none)?.id.clone();
        }
        let when = job.when.get_or_insert_default();
        if when.tz.is_empty() {
            when.tz = job::when(config, [&None; 4], false).tz;
        }
        // A short reminder may be due by the time that the model has asked for it, or an owner has approved it.
        if let Ok(Timing::At(time)) = Timing::parse(when)
            && job.maker.is_some()
            && time <= now
            && now.duration_since(time) < STILL_WANTED
        {
            when.at = later(now, SignedDuration::from_secs(1)).to_string();
        }
        let name = if job.maker.is_some() { job.id.strip_prefix(&prefix(&job)) } else { Some(job.id.as_str()) };
        if !name.is_some_and(is_name) {
            return Err(Error::invalid(format!("{:?} can't be a job's name; {NAME_RULE}", job.id)));
        }
        let timing = job::check(config, &job).map_err(|fault| Error::invalid(fault.to_string()))?;
        if timing.next_after(now).is_none() {
            return Err(Error::invalid(format!("that time has passed: it is now {now:.0}")));
        }
        if job.maker.is_some() && is_too_frequent(&timing, now) {
            return Err(Error::invalid("an agent's job runs at most once a minute"));
        }
        Ok(job)
    }

    async fn put(&self, job: &Job, replace: bool) -> Result<Schedule> {
        let (store, snapshot) = (&self.0.store, self.0.snapshot());
        let stored = StoredSchedule::read(store, &job.id.as_str().into()).await?;
        let Some(schedule) = declared::changed(snapshot.config(), &stored, job.clone(), None, self.0.clock.now())
        else {
            return Ok(stored.schedule.unwrap_or_default());
        };
        let (prefix, limit) =
            if job.maker.is_some() { (prefix(job), MAX_JOBS_OF_AN_AGENT) } else { (String::new(), MAX_SCHEDULES) };
        match &stored.schedule {
            Some(existing) if replace => refuse_declared(existing)?,
            Some(_) => {
                return Err(Status::already_exists(format!(
                    "there is a job {:?} already; choose another name",
                    job.id
                ))
                .into());
            }
            None if schedules::count(store, &prefix).await? >= limit => {
                return Err(Status::resource_exhausted(format!("there are {limit} jobs already; remove one")).into());
            }
            None => {}
        }
        let mut commit = Commit::new();
        stored.replace(&mut commit, &schedule);
        commit.run(store).await?;
        Ok(schedule)
    }

    async fn pause(&self, id: &ScheduleId, paused: bool) -> Result<Schedule> {
        let ((stored, mut schedule), mut commit) = (self.existing(id).await?, Commit::new());
        let job = schedule.job.clone().unwrap_or_default();
        if paused != schedule.paused.is_empty() {
            return Ok(schedule);
        }
        if paused {
            (schedule.paused, schedule.next_time) = ("by request".to_owned(), None);
        } else if job.disabled || schedule.paused.starts_with(declared::FAULTY) {
            return Err(Error::precondition(format!("{id} is paused ({}); edit the config", schedule.paused)));
        } else {
            let timing =
                job::check(self.0.snapshot().config(), &job).map_err(|it| Error::precondition(it.to_string()))?;
            let next_time = timing.next_after(self.0.clock.now()).map(stamp);
            schedule = Schedule { paused: String::new(), next_time, failures: 0, ..schedule };
        }
        stored.replace(&mut commit, &schedule);
        commit.run(&self.0.store).await?;
        Ok(schedule)
    }
}

fn prefix(job: &Job) -> String {
    format!("{}/", job.agent_id)
}

fn is_too_frequent(timing: &Timing, now: Timestamp) -> bool {
    let instants: Vec<_> =
        std::iter::successors(timing.next_after(now), |last| timing.next_after(*last)).take(3).collect();
    instants.windows(2).any(|pair| pair[1].duration_since(pair[0]) < SHORTEST_INTERVAL_OF_AN_AGENT)
}

fn refuse_declared(schedule: &Schedule) -> Result<()> {
    match schedule.job.as_ref().filter(|job| job.declared) {
        None => Ok(()),
        Some(Job { id, workflow, .. }) => {
            let file =
                if workflow.is_empty() { "guildhall.json5".into() } else { format!("workflows/{workflow}.json5") };
            Err(Error::precondition(format!("{id} is declared in {file}; edit it there, or use `cron pause`")))
        }
    }
}
