-- A query can change a setting, so what keeps the reader from writing tables is its lack of rights.
CREATE ROLE "toolgate-reader" LOGIN CONNECTION LIMIT 8 IN ROLE pg_read_all_stats;
ALTER ROLE "toolgate-reader" SET default_transaction_read_only = on;
ALTER ROLE "toolgate-reader" SET statement_timeout = '10s';
-- EDIT: GRANT SELECT ON orders TO "toolgate-reader";

CREATE ROLE "toolgate-operator" LOGIN CONNECTION LIMIT 8 IN ROLE pg_read_all_stats, pg_signal_backend;
