//! Content in S3 is saved as if it were in its rows, so a backup is whole and a restored copy shares no bucket.

use futures_util::TryStreamExt;
use sqlx::PgConnection;

use super::BackupError;
use super::archive::Writer;
use super::catalogue::{Table, quoted};
use crate::bucket::{self, Bucket, ObjectLocation, READ_BATCH};

/// The list of the bucket's objects, which a restored copy must not think its own.
pub(super) const OBJECTS_TABLE: &str = "objects";
const PLACE_COLUMNS: [&str; 4] = ["data", "object", "object_start", "object_bytes"];
const NULL: &str = "\\N";

/// Where [`PLACE_COLUMNS`] are in the table's rows, if it has them.
pub(super) fn place_columns(table: &Table) -> Option<[usize; 4]> {
    let positions = PLACE_COLUMNS.iter().filter_map(|name| table.columns.iter().position(|column| column == name));
    positions.collect::<Vec<_>>().try_into().ok()
}

/// Writes the rows whose data is in the bucket, and returns how many there are.
pub(super) async fn write_rows(
    snapshot: &mut PgConnection,
    table: &Table,
    [data, object, start, bytes]: [usize; 4],
    bucket: Option<&Bucket>,
    writer: &mut Writer,
) -> Result<u64, BackupError> {
    let (columns, name) = (table.column_list(), quoted(&table.name));
    let copy =
        format!("copy (select {columns} from {name} where object is not null order by repo_id, object) to stdout");
    let mut batches = snapshot.copy_out_raw(&copy).await?.try_chunks(READ_BATCH).map_err(|error| error.1);
    let mut count = 0;
    while let Some(batch) = batches.try_next().await? {
        let fields = |row: &[u8]| String::from_utf8_lossy(row).trim_end().split('\t').map(str::to_owned).collect();
        let rows: Vec<Vec<String>> = batch.iter().map(|row| fields(row)).collect();
        let place = |row: &Vec<String>| ObjectLocation {
            data: None,
            object: Some(row[object].clone()),
            object_start: row[start].parse().ok(),
            object_bytes: row[bytes].parse().ok(),
        };
        let contents = bucket::read(bucket, rows.iter().map(place).collect()).await?;
        for (mut row, content) in rows.into_iter().zip(contents) {
            row[data] = format!("\\\\x{}", hex::encode(content));
            [object, start, bytes].into_iter().for_each(|column| row[column] = NULL.to_owned());
            writer.write_data((row.join("\t") + "\n").as_bytes()).map_err(BackupError::Write)?;
            count += 1;
        }
    }
    Ok(count)
}
