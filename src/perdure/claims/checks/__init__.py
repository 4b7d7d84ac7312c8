"""Ways to gather evidence. A claim's `check` names a module here, which has

def check(task: Task) -> Evidence
"""
