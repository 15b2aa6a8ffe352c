namespace PvsPortal
{
    using System;
    using System.Collections.Generic;

    // The open handles from a root down to the place last visited. A path is walked one name at
    // a time, so that each step can be checked, and a neighbour's path costs only its last steps.
    internal sealed class Chain<T> : IDisposable where T : Handle
    {
        readonly List<T> handles = new List<T>();
        readonly List<string> names = new List<string>();
        readonly Func<T, string, T> step;

        // `step` opens a child, or returns null if there is none.
        public Chain(T root, Func<T, string, T> step)
        {
            handles.Add(root);
            this.step = step;
        }

        public T Root
        {
            get { return handles[0]; }
        }

        // The handle for the first `depth` names, or null. Anything deeper is closed.
        public T Walk(string[] path, int depth)
        {
            int shared = 0;
            while (shared < depth && shared < names.Count && names[shared] == path[shared]) shared++;
            CloseBelow(shared);
            while (names.Count < depth)
            {
                T next = step(handles[names.Count], path[names.Count]);
                if (next == null) return null;
                Keep(path[names.Count], next);
            }
            return handles[depth];
        }

        // Takes over a child of the place last visited.
        public void Keep(string name, T handle)
        {
            names.Add(name);
            handles.Add(handle);
        }

        public void Dispose()
        {
            CloseBelow(0);
            Root.Dispose();
        }

        void CloseBelow(int depth)
        {
            while (names.Count > depth)
            {
                handles[names.Count].Dispose();
                handles.RemoveAt(names.Count);
                names.RemoveAt(names.Count - 1);
            }
        }
    }
}
