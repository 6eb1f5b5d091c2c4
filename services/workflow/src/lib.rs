//! What outlives a turn: schedules, tasks and workflow runs. It also hosts the applications.
//!
//! Each is a state machine whose record is in Redis. A step reads the record, decides, and commits the new record
//! together with the work that follows from it, so a replica may die between any two steps.

mod applications;
mod destination;
mod engine;
mod inbox;
mod journal;
mod lint;
mod names;
mod schedules;
mod tasks;
#[cfg(test)]
mod testing;
mod timers;
mod unattended;
mod webhooks;
mod workflows;

use guildhall_proto::workflow::schedule_service_server::ScheduleServiceServer;
use guildhall_proto::workflow::task_service_server::TaskServiceServer;
use guildhall_proto::workflow::workflow_service_server::WorkflowServiceServer;
use guildhall_rpc::application::Constructor;
use guildhall_rpc::{Context, MAX_FILE_MESSAGE_BYTES, Serving, StartError};
use guildhall_store::clock::Clock;
use guildhall_store::{Queue, Worker, workflow as stored};
use tonic::service::Routes;

pub use lint::{Fault, UNUSED_FILE, lint};
pub use schedules::{BadTiming, Declared, Timing, declared_jobs, parse_time};
pub use workflows::FEED_READER;

use crate::engine::Engine;

guildhall_text::phrases!();

/// Jobs of one queue that a replica works on at once. Most of their time is spent waiting for another service.
const JOBS_AT_ONCE: usize = 1000;

/// Runs the service until it is told to stop.
pub fn run(context: Context, applications: &'static [Constructor]) -> Serving {
    Box::pin(serve(context, applications))
}

async fn serve(context: Context, applications: &[Constructor]) -> Result<(), StartError> {
    let engine = Engine {
        home: context.home.clone(),
        store: context.store.clone(),
        clients: context.clients.clone(),
        feed: context.config().await?,
        clock: Clock::new(context.store.clone(), &context.env).await?,
    };
    let applications = applications::Host::new(applications, &context, &engine);
    let routes = Routes::new(
        WorkflowServiceServer::new(workflows::Workflows(engine.clone()))
            .max_decoding_message_size(MAX_FILE_MESSAGE_BYTES),
    )
    .add_service(TaskServiceServer::new(tasks::Tasks(engine.clone())))
    .add_service(ScheduleServiceServer::new(schedules::Schedules(engine.clone())));
    let routes = applications.add_services(routes);
    // The config's schedules are stored before the first call is served.
    schedules::sync_with_config(&engine, &engine.snapshot()).await.map_err(StartError::service)?;

    let stop = context.shutdown.clone();
    let serve = async {
        let served = context.server.serve(routes).await;
        stop.cancel();
        served
    };
    let (served, ..) = tokio::join!(
        serve,
        worker(&engine, stored::inbox::QUEUE, inbox::handle).run(stop.clone()),
        worker(&engine, stored::schedule_runs::FIRINGS, inbox::handle_firing).run(stop.clone()),
        worker(&engine, stored::inbox::COMMANDS, workflows::handle_command).run(stop.clone()),
        applications.run(&stop),
        stop.run_until_cancelled(timers::run(&engine)),
    );
    served
}

fn worker<Work>(engine: &Engine, queue: Queue, handle: fn(Engine, guildhall_store::Job) -> Work) -> Worker
where
    Work: Future<Output = engine::Result<()>> + Send + 'static,
{
    let (store, engine) = (engine.store.clone(), engine.clone());
    Worker::new(store, queue, JOBS_AT_ONCE, || vec![Queue::ALL.to_owned()], move |job| handle(engine.clone(), job))
}
