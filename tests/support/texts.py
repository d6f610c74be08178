"""Small fictional documents."""

LEASE = """# Lease of Unit 4, Harbour Yard

## Rent

The monthly rent is 2,400 euros. It is due on the first working day of each month.

## Notice

Either party may end this lease by giving three months of written notice.
"""

HANDBOOK = """# Orchard handbook

## Pruning

Apple trees are pruned in February, while they are dormant. Plum trees are pruned in July.

## Harvest

Pears are picked before they ripen, and are stored at two degrees.
"""

TELESCOPE = """# The Skerry telescope

The Skerry telescope has a mirror of 3.6 metres. It was completed in 1998 and cost 41 million pounds.
"""

BRIDGE = """# The Tarn bridge

The Tarn bridge has a span of 410 metres. It was completed in 1974 and cost 12 million pounds.
"""
