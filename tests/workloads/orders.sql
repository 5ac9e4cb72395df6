-- A few seconds of SQLite's work in memory, much of it allocation.
CREATE TABLE orders(id INTEGER PRIMARY KEY, customer TEXT, note TEXT, amount REAL);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < @rows)
INSERT INTO orders
SELECT i, 'customer ' || (i * 7919 % 5003), json_object('item', i % 97, 'text', hex(i * i)), i % 1000 / 7.0
FROM n;
CREATE INDEX by_customer ON orders(customer, note);
SELECT count(*), sum(length(notes))
FROM (SELECT group_concat(upper(note)) AS notes FROM orders GROUP BY customer);
SELECT sum(json_extract(note, '$.item')), count(DISTINCT replace(note, 'text', customer)) FROM orders;
