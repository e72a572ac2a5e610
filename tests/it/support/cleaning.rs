//! A site whose commands share a configuration file, and whose past can be made to lie further back.

use coverline_store::testing::fresh_database;
use sqlx::AssertSqlSafe;

use super::{Api, Site, output_of};

impl Site {
    /// On an external database.
    pub async fn configured(toml: &str) -> Self {
        let site = Self::external(fresh_database().await);
        site.configure(toml);
        site
    }

    /// For commands that start from now on.
    pub fn configure(&self, toml: &str) {
        std::fs::write(self.path("coverline.toml"), toml).unwrap();
    }

    /// Runs a command that must succeed.
    pub async fn run(&self, arguments: &str) -> String {
        output_of(self.command(arguments), 0).await
    }

    /// Runs `gc` until everything that is unused now has had its grace and has gone.
    pub async fn collect_all(&self, api: &Api) {
        for _ in 0..3 {
            api.age_content().await;
            self.run("gc").await;
        }
    }
}

impl Api {
    /// As if `days` had passed since every upload so far.
    pub async fn age_builds(&self, days: u32) {
        self.drain().await;
        let sql = format!(
            "update builds set updated_at = updated_at - interval '{days} days';
             update pull_requests
             set updated_at = updated_at - interval '{days} days', closed_at = closed_at - interval '{days} days'"
        );
        sqlx::raw_sql(AssertSqlSafe(sql)).execute(&self.database).await.unwrap();
    }

    /// As if the grace of every blob, text and object had passed.
    pub async fn age_content(&self) {
        for (table, marked) in [("blobs", "condemned_at"), ("texts", "condemned_at"), ("objects", "unused_since")] {
            let sql = format!(
                "update {table} set stored_at = stored_at - interval '2 hours', {marked} = {marked} - interval '2 hours'"
            );
            sqlx::raw_sql(AssertSqlSafe(sql)).execute(&self.database).await.unwrap();
        }
    }

    /// `rows` is such as `texts where data is null`.
    pub async fn count(&self, rows: &str) -> i64 {
        sqlx::query_scalar(AssertSqlSafe(format!("select count(*) from {rows}")))
            .fetch_one(&self.database)
            .await
            .unwrap()
    }
}
