//! One running server: its routes, its workers, and stopping them in order.

use std::time::Duration;

use anyhow::Context;
use coverline_forge::Forges;
use coverline_store::Store;
use sqlx::migrate::{MigrateError, Migrator};
use sqlx::postgres::PgConnectOptions;
use sqlx::{Connection, PgConnection};
use tokio::net::TcpListener;
use tokio_util::task::TaskTracker;
use url::Url;

use crate::app::config::{Config, Role};
use crate::app::{App, secrets};
use crate::run::worker;
use crate::web;
use crate::web::monitoring;

pub static MIGRATIONS: Migrator = sqlx::migrate!();

/// Two pools and two connections for long work fit in PgBouncer's default of 20.
const CONNECTIONS_PER_POOL: u32 = 9;
/// How long uploads in flight get to end after a signal.
const DRAIN: Duration = Duration::from_secs(50);

pub struct Options {
    pub database: PgConnectOptions,
    pub public_url: Option<Url>,
    /// With none, the database's is used, and made if need be.
    pub admin_token: Option<String>,
    pub role: Role,
    pub config: Config,
}

pub struct Server {
    app: App,
    tasks: TaskTracker,
    new_admin_token: Option<String>,
}

impl Server {
    pub async fn start(listener: TcpListener, options: Options) -> anyhow::Result<Self> {
        monitoring::start_recording();
        let forges = Forges::new(&options.config.forges)?;
        migrate(&options.database).await?;
        let store = Store::new(options.database, CONNECTIONS_PER_POOL, options.config.bucket()?);
        store.check_bucket().await.context("cannot use the storage")?;
        let (admin_token, new_admin_token) = secrets::admin_token(&store, options.admin_token.as_deref()).await?;
        let public_url = match options.public_url {
            Some(url) => url,
            None => format!("http://{}", listener.local_addr()?).parse()?,
        };
        let app = App::new(store, options.config, forges, &public_url, admin_token);
        let tasks = TaskTracker::new();
        tasks.spawn(worker::relay_notices(app.clone()));
        if options.role != Role::Web {
            worker::start(&app, &tasks);
        }
        tasks.spawn(web::serve(app.clone(), listener, web::service(app.clone(), options.role)));
        tasks.spawn(monitoring::upkeep(app.clone()));
        Ok(Self { app, tasks, new_admin_token })
    }

    /// Without a final slash.
    pub fn url(&self) -> &str {
        &self.app.public_url
    }

    /// The administrator's token, if this start made it.
    pub fn new_admin_token(&self) -> Option<&str> {
        self.new_admin_token.as_deref()
    }

    /// Adds the demo's repositories, unless they are there already, and returns the address to start at.
    pub async fn load_demo(&self) -> anyhow::Result<String> {
        crate::run::demo::load(&self.app).await.context("cannot load the demo")
    }

    /// Lets requests and computations in flight end.
    pub async fn stop(self) {
        self.app.stopping.cancel();
        self.tasks.close();
        let drained = async {
            self.tasks.wait().await;
            self.app.store.close().await;
        };
        if tokio::time::timeout(DRAIN, drained).await.is_err() {
            tracing::warn!("stopping with work still in flight");
        }
    }
}

/// Under a lock, so that servers can start together.
async fn migrate(database: &PgConnectOptions) -> anyhow::Result<()> {
    let mut connection = PgConnection::connect_with(database).await.context("cannot connect to the database")?;
    match MIGRATIONS.run(&mut connection).await {
        Err(MigrateError::VersionMissing(version)) => {
            anyhow::bail!(
                "this database was upgraded by a newer Coverline (migration {version}); run that version or a later one"
            )
        }
        outcome => outcome.context("cannot bring the database up to date")?,
    }
    Ok(connection.close().await?)
}
