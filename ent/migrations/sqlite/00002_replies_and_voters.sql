-- +goose Up
CREATE TABLE `new_rating_snapshots` (`id` text NOT NULL, `created_at` datetime NOT NULL, `battles` integer NOT NULL, `value` real NOT NULL, `standard_error` real NOT NULL, `num_voters` integer NOT NULL DEFAULT (0), `num_unattributed` integer NOT NULL DEFAULT (0), `submission_id` text NOT NULL, PRIMARY KEY (`id`), CONSTRAINT `rating_snapshots_submissions_rating_history` FOREIGN KEY (`submission_id`) REFERENCES `submissions` (`id`) ON DELETE NO ACTION);
INSERT INTO `new_rating_snapshots` (`id`, `created_at`, `battles`, `value`, `standard_error`, `submission_id`) SELECT `id`, `created_at`, `battles`, `value`, `standard_error`, `submission_id` FROM `rating_snapshots`;
DROP TABLE `rating_snapshots`;
ALTER TABLE `new_rating_snapshots` RENAME TO `rating_snapshots`;
CREATE INDEX `ratingsnapshot_submission_id_id` ON `rating_snapshots` (`submission_id`, `id`);
CREATE TABLE `new_stored_ratings` (`id` text NOT NULL, `group_id` text NOT NULL, `value` real NOT NULL, `standard_error` real NOT NULL, `adjusted_value` real NOT NULL, `adjusted_error` real NOT NULL, `clustered_error` real NOT NULL DEFAULT (0), `adjusted_clustered_error` real NOT NULL DEFAULT (0), `num_voters` integer NOT NULL DEFAULT (0), `num_unattributed` integer NOT NULL DEFAULT (0), `wins` integer NOT NULL, `losses` integer NOT NULL, `ties` integer NOT NULL, `snapshot_battles` integer NOT NULL, `snapshot_at` datetime NOT NULL, PRIMARY KEY (`id`));
INSERT INTO `new_stored_ratings` (`id`, `group_id`, `value`, `standard_error`, `adjusted_value`, `adjusted_error`, `wins`, `losses`, `ties`, `snapshot_battles`, `snapshot_at`) SELECT `id`, `group_id`, `value`, `standard_error`, `adjusted_value`, `adjusted_error`, `wins`, `losses`, `ties`, `snapshot_battles`, `snapshot_at` FROM `stored_ratings`;
DROP TABLE `stored_ratings`;
ALTER TABLE `new_stored_ratings` RENAME TO `stored_ratings`;
CREATE TABLE `voter_counts` (`id` integer NOT NULL PRIMARY KEY AUTOINCREMENT, `a_id` text NOT NULL, `b_id` text NOT NULL, `bucket` integer NOT NULL, `import_id` text NOT NULL DEFAULT (''), `a_wins` integer NOT NULL, `b_wins` integer NOT NULL, `ties` integer NOT NULL, `version` integer NOT NULL DEFAULT (0), `voter_id` text NOT NULL);
CREATE UNIQUE INDEX `votercount_a_id_b_id_bucket_import_id_voter_id` ON `voter_counts` (`a_id`, `b_id`, `bucket`, `import_id`, `voter_id`);
CREATE INDEX `votercount_b_id` ON `voter_counts` (`b_id`);
CREATE INDEX `votercount_version` ON `voter_counts` (`version`);
