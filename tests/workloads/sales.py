"""A pandas job: sales.py ROWS. It parses, joins and groups, with strings and with arrays."""

import io
import sys

import numpy as np
import pandas as pd


def make_csv(rows):
    lines = [f"{i},shop {i * 7919 % 5003},item {i % 997},{i % 1000 / 7}" for i in range(rows)]
    return "id,shop,item,price\n" + "\n".join(lines)


def main(rows):
    sales = pd.read_csv(io.StringIO(make_csv(rows)))
    features = np.ones((rows, 16))
    sales["label"] = sales["shop"].str.upper() + "/" + sales["item"]
    totals = sales.groupby("shop")["price"].sum().rename("total")
    joined = sales.join(totals, on="shop")
    records = joined.to_dict("records")
    print(len(records), features.sum(), round(sum(r["price"] / r["total"] for r in records)))


main(int(sys.argv[1]))
