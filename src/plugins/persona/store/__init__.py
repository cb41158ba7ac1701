"""The database: tables, migrations, and the queries over them."""
